// Huffman coding: turns tokens into DEFLATE's bits (RFC 1951). codes.wgsl makes the code itself.

// A symbol, and the bits that follow its code as they are.
struct Field {
    symbol: u32,
    extra: u32,
    extra_bits: u32,
}

// Lengths and distances are coded like floats: the symbol holds the exponent and the top bits.
fn split(value: u32, precision_bits: u32, first_symbol: u32) -> Field {
    let extra_bits = firstLeadingBit(value | (1u << precision_bits)) - precision_bits;
    let symbol = first_symbol + (extra_bits << precision_bits) + (value >> extra_bits);
    return Field(symbol, value & ((1u << extra_bits) - 1), extra_bits);
}

fn literal_or_length_field(token: u32) -> Field {
    switch length_of(token) {
        case 0u: { return Field(token, 0, 0); }
        case MAX_MATCH: { return Field(285, 0, 0); }
        default: { return split(length_of(token) - MIN_MATCH, 2, END_OF_BLOCK + 1); }
    }
}

fn distance_field(token: u32) -> Field {
    return split(distance_of(token) - 1, 1, FIRST_DISTANCE);
}

fn field_bits(field: Field) -> u32 {
    return output.code_lengths[field.symbol] + field.extra_bits;
}

// One workgroup per segment counts its symbols.
@compute @workgroup_size(GROUP)
fn histogram(@builtin(workgroup_id) segment: vec3u, @builtin(local_invocation_index) lane: u32) {
    for (var index = lane; index < tables.segments[segment.x].tokens; index += GROUP) {
        let token = tokens[segment.x * SEGMENT + index];
        atomicAdd(&counts[literal_or_length_field(token).symbol], 1u);
        if length_of(token) > 0 {
            atomicAdd(&counts[distance_field(token).symbol], 1u);
        }
    }
}

// One invocation per segment adds up its bits.
@compute @workgroup_size(GROUP)
fn measure(@builtin(global_invocation_id) id: vec3u) {
    let segment = id.x;
    if segment >= segment_count() {
        return;
    }
    var bits = 0u;
    for (var index = 0u; index < tables.segments[segment].tokens; index++) {
        let token = tokens[segment * SEGMENT + index];
        bits += field_bits(literal_or_length_field(token));
        if length_of(token) > 0 {
            bits += field_bits(distance_field(token));
        }
    }
    tables.segments[segment].bits = bits;
}

// A single workgroup works out where each segment starts. Each invocation takes a run of them.
@compute @workgroup_size(GROUP)
fn prefix_sum(@builtin(local_invocation_index) lane: u32) {
    let run = (segment_count() + GROUP - 1) / GROUP;
    let first = lane * run;
    let end = min(first + run, segment_count());
    var run_bits = 0u;
    for (var segment = first; segment < end; segment++) {
        run_bits += tables.segments[segment].bits;
    }
    tables.run_bits[lane] = run_bits;
    storageBarrier();

    var bit = 0u;
    for (var earlier = 0u; earlier < lane; earlier++) {
        bit += tables.run_bits[earlier];
    }
    for (var segment = first; segment < end; segment++) {
        tables.segments[segment].first_bit = bit;
        bit += tables.segments[segment].bits;
    }
    if lane == GROUP - 1 {
        output.bits = bit;
    }
}

// Returns the bit after the field. Neighbouring segments share a word, hence the atomics.
fn put(field: Field, bit: u32) -> u32 {
    let value = tables.codes[field.symbol] | (field.extra << output.code_lengths[field.symbol]);
    let end = bit + field_bits(field);
    atomicOr(&output.words[bit / 32], value << (bit % 32));
    if bit / 32 != (end - 1) / 32 {
        atomicOr(&output.words[bit / 32 + 1], value >> (32 - bit % 32));
    }
    return end;
}

// One invocation per segment writes its bits.
@compute @workgroup_size(GROUP)
fn pack(@builtin(global_invocation_id) id: vec3u) {
    let segment = id.x;
    // A block that would grow is not packed: the host stores it as it is.
    let fits = output.bits <= (input.end - input.start + SLACK) * 8;
    if segment >= segment_count() || !fits {
        return;
    }
    var bit = tables.segments[segment].first_bit;
    for (var index = 0u; index < tables.segments[segment].tokens; index++) {
        let token = tokens[segment * SEGMENT + index];
        bit = put(literal_or_length_field(token), bit);
        if length_of(token) > 0 {
            bit = put(distance_field(token), bit);
        }
    }
}
