// LZ77: turns bytes into tokens. Every position is chained to an earlier one with the same hash,
// every position searches its chain, and then each segment picks the matches that it will use.

const NO_LINK = 0xffffffffu;
// `find` compares no further than this. `resolve` extends the few matches that get used.
const SEARCH_LENGTH = 32u;
// Beyond this distance, the shortest match costs more bits than its bytes do.
const FAR = 4096u;

// The four bytes from `position` on.
fn word_at(position: u32) -> u32 {
    let shift = position % 4 * 8;
    let low = input.words[position / 4];
    let high = input.words[position / 4 + 1];
    // Two shifts, because a shift by 32 does nothing.
    return (low >> shift) | ((high << (31 - shift)) << 1);
}

fn match_length(earlier: u32, position: u32, limit: u32) -> u32 {
    var length = 0u;
    while length < limit {
        let equal = countTrailingZeros(word_at(earlier + length) ^ word_at(position + length)) / 8;
        length += equal;
        if equal < 4 {
            break;
        }
    }
    return min(length, limit);
}

// Where a tile's hash table keeps the three bytes at `position`.
fn head_slot(tile: u32, position: u32) -> u32 {
    let hash = ((word_at(position) << 8) * 0x9e3779b1u) >> (32 - HASH_BITS);
    return (tile << HASH_BITS) + hash;
}

// Keys order positions so that atomicMax keeps the first one of the latest step, whichever
// invocation gets there first. That makes the output deterministic. An empty slot holds 0.
fn head_key(position: u32) -> u32 {
    return (position ^ (GROUP - 1)) + 1;
}

fn head(slot: u32) -> u32 {
    let key = atomicLoad(&heads[slot]);
    return select((key - 1) ^ (GROUP - 1), NO_LINK, key == 0);
}

// One workgroup walks through each tile, GROUP positions at a step.
@compute @workgroup_size(GROUP)
fn link(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) lane: u32) {
    let first = tile.x * TILE;
    for (var step = first; step < min(first + TILE, input.end); step += GROUP) {
        let position = step + lane;
        let slot = head_slot(tile.x, min(position, input.end));
        let before_this_step = head(slot);
        storageBarrier();
        atomicMax(&heads[slot], head_key(position));
        storageBarrier();
        let in_this_step = head(slot);
        links[position] = select(before_this_step, in_this_step, in_this_step < position);
    }
}

// Joins the chains that end within a tile to those of the tiles before it.
@compute @workgroup_size(GROUP)
fn stitch(@builtin(global_invocation_id) id: vec3u) {
    let position = id.x;
    if position >= input.end {
        return;
    }
    let tile = position / TILE;
    var earlier = links[position];
    for (var back = 1u; earlier == NO_LINK && back <= min(tile, WINDOW / TILE); back++) {
        earlier = head(head_slot(tile - back, position));
    }
    links[position] = earlier;
}

// Finds the longest match at every position, among the nearest `effort` candidates.
@compute @workgroup_size(GROUP)
fn find(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u) {
    let position = input.start + id.x;
    if position >= input.end {
        return;
    }
    // An effort of 8.25 gives a ninth try to one workgroup in four.
    let tries = u32(input.effort + f32(group.x % 16) / 16);
    let limit = min(SEARCH_LENGTH, input.end - position);

    var best = 0u;
    var candidate = position;
    for (var tried = 0u; tried < tries && length_of(best) < limit; tried++) {
        candidate = links[candidate];
        if candidate == NO_LINK || position - candidate > WINDOW {
            break;
        }
        let length = match_length(candidate, position, limit);
        let distance = position - candidate;
        if length > length_of(best) && length >= MIN_MATCH + u32(distance > FAR) {
            best = match_token(length, distance);
        }
    }
    matches[id.x] = best;
}

// One invocation per segment takes each match that the next position does not beat.
@compute @workgroup_size(GROUP)
fn resolve(@builtin(global_invocation_id) id: vec3u) {
    let segment = id.x;
    if segment >= segment_count() {
        return;
    }
    let first = segment * SEGMENT;
    let end = min(first + SEGMENT, input.end - input.start);

    var count = 0u;
    for (var offset = first; offset < end; count++) {
        let position = input.start + offset;
        let found = matches[offset];
        var length = min(length_of(found), end - offset);
        if length < MIN_MATCH || length_of(matches[offset + 1]) > length_of(found) {
            tokens[first + count] = word_at(position) & 0xff;
            offset += 1;
            continue;
        }
        let distance = distance_of(found);
        if length == SEARCH_LENGTH {
            length = match_length(position - distance, position, min(MAX_MATCH, end - offset));
        }
        tokens[first + count] = match_token(length, distance);
        offset += length;
    }

    if segment == segment_count() - 1 {
        tokens[first + count] = END_OF_BLOCK;
        count++;
    }
    tables.segments[segment].tokens = count;
}
