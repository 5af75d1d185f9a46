// Makes a block's two Huffman codes from its histogram, in a single workgroup. The symbols below
// FIRST_DISTANCE are the literals and lengths; the rest are the distances.

// Roughly what gzip.rs needs to describe a code: this much, and some more for each symbol used.
const HEADER_BITS = 110u;
const HEADER_BITS_PER_SYMBOL = 5u;
const NO_PARENT = 0u;

var<workgroup> leaves: atomic<u32>;

// A code longer than DEFLATE's 15 bits takes a symbol lighter than 1/2584 of the total (the 18th
// Fibonacci number). Raising rare symbols to 1/2048 of the count rules that out.
fn weigh(lane: u32, first: u32, end: u32) {
    var total = 0u;
    for (var symbol = first; symbol < end; symbol++) {
        total += atomicLoad(&counts[symbol]);
    }
    for (var symbol = first + lane; symbol < end; symbol += GROUP) {
        let count = atomicLoad(&counts[symbol]);
        // A code needs two symbols, even in a block with one distance or none.
        let needed = count > 0 || symbol == FIRST_DISTANCE || symbol == FIRST_DISTANCE + 1;
        tables.weights[symbol] = select(0, max(count, total / 2048 + 1), needed);
    }
}

// Orders the symbols by a key, and then by number. A key of 0 means that a symbol is not used.
fn precedes(key: u32, symbol: u32, other_key: u32, other_symbol: u32) -> bool {
    return key > 0 && (key < other_key || (key == other_key && symbol < other_symbol));
}

fn sort_leaves(lane: u32, first: u32, end: u32) {
    for (var symbol = first + lane; symbol < end; symbol += GROUP) {
        let weight = tables.weights[symbol];
        if weight == 0 {
            continue;
        }
        var rank = 0u;
        for (var other = first; other < end; other++) {
            rank += u32(precedes(tables.weights[other], other, weight, symbol));
        }
        tables.leaf_of[symbol] = rank;
        tables.nodes[rank].weight = weight;
        atomicAdd(&leaves, 1u);
    }
}

// Leaves and inner nodes are both in order, so the lightest node is the next of one or the other.
fn grow_tree(leaf_count: u32) {
    var leaf = 0u;
    var inner = leaf_count;
    for (var parent = leaf_count; parent < 2 * leaf_count - 1; parent++) {
        var weight = 0u;
        for (var side = 0; side < 2; side++) {
            let is_leaf = inner == parent
                || (leaf < leaf_count && tables.nodes[leaf].weight <= tables.nodes[inner].weight);
            let child = select(inner, leaf, is_leaf);
            leaf += u32(is_leaf);
            inner += u32(!is_leaf);
            tables.nodes[child].parent = parent;
            weight += tables.nodes[child].weight;
        }
        tables.nodes[parent].weight = weight;
    }
    tables.nodes[2 * leaf_count - 2].parent = NO_PARENT;
}

fn depth(leaf: u32) -> u32 {
    var steps = 0u;
    for (var node = leaf; tables.nodes[node].parent != NO_PARENT; steps++) {
        node = tables.nodes[node].parent;
    }
    return steps;
}

fn find_lengths(lane: u32, first: u32, end: u32) {
    weigh(lane, first, end);
    storageBarrier();
    sort_leaves(lane, first, end);
    workgroupBarrier();
    storageBarrier();
    if lane == 0 {
        grow_tree(atomicExchange(&leaves, 0u));
    }
    workgroupBarrier();
    storageBarrier();
    for (var symbol = first + lane; symbol < end; symbol += GROUP) {
        if tables.weights[symbol] > 0 {
            output.code_lengths[symbol] = depth(tables.leaf_of[symbol]);
        }
    }
    storageBarrier();
}

// The code that DEFLATE defines for blocks too small to carry their own.
fn fixed_length(symbol: u32) -> u32 {
    if symbol < 144 { return 8u; }
    if symbol < 256 { return 9u; }
    if symbol < 280 { return 7u; }
    if symbol < FIRST_DISTANCE { return 8u; }
    return 5u;
}

fn fixed_code_is_shorter() -> bool {
    var fixed_bits = 0u;
    var own_bits = HEADER_BITS;
    for (var symbol = 0u; symbol < SYMBOLS; symbol++) {
        let count = atomicLoad(&counts[symbol]);
        fixed_bits += count * fixed_length(symbol);
        own_bits += count * output.code_lengths[symbol] + u32(count > 0) * HEADER_BITS_PER_SYMBOL;
    }
    return fixed_bits <= own_bits;
}

// Codes are handed out by length and then by symbol, and are written first bit first.
fn canonical_code(symbol: u32) -> u32 {
    let is_distance = symbol >= FIRST_DISTANCE;
    let length = output.code_lengths[symbol];
    var code = 0u;
    for (var other = 0u; other < SYMBOLS; other++) {
        let other_length = output.code_lengths[other];
        let same_code = (other >= FIRST_DISTANCE) == is_distance;
        if same_code && precedes(other_length, other, length, symbol) {
            code += 1u << (32 - other_length);
        }
    }
    return reverseBits(code);
}

@compute @workgroup_size(GROUP)
fn codes(@builtin(local_invocation_index) lane: u32) {
    find_lengths(lane, 0, FIRST_DISTANCE);
    find_lengths(lane, FIRST_DISTANCE, SYMBOLS);

    if lane == 0 {
        output.uses_fixed_code = u32(fixed_code_is_shorter());
        if output.uses_fixed_code == 1 {
            for (var symbol = 0u; symbol < SYMBOLS; symbol++) {
                output.code_lengths[symbol] = fixed_length(symbol);
            }
        }
    }
    storageBarrier();

    for (var symbol = lane; symbol < SYMBOLS; symbol += GROUP) {
        tables.codes[symbol] = canonical_code(symbol);
    }
}
