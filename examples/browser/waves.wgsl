const SIDE = 128;

// Each cell's height and speed.
@group(0) @binding(0) var<storage, read> cells: array<vec2f>;
@group(0) @binding(1) var<storage, read_write> next: array<vec2f>;

fn index(at: vec2i) -> i32 {
    let inside = clamp(at, vec2(0), vec2(SIDE - 1));
    return inside.y * SIDE + inside.x;
}

fn height(at: vec2i) -> f32 {
    return cells[index(at)].x;
}

@compute @workgroup_size(8, 8)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    let at = vec2i(id.xy);
    let around = height(at + vec2(1, 0)) + height(at - vec2(1, 0))
        + height(at + vec2(0, 1)) + height(at - vec2(0, 1));
    let cell = cells[index(at)];
    let speed = cell.y + 0.4 * (around - 4.0 * cell.x);
    // A source of waves: it swings once it has left its rest.
    let pull = select(0.0, 0.3 * (6.0 - cell.x), all(at == vec2(40, 50)));
    next[index(at)] = vec2(cell.x + speed + pull, speed + pull);
}

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4(4.0 * vec2f(vec2(corner & 1, corner >> 1)) - 1.0, 0.0, 1.0);
}

@fragment
fn shade(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
    let at = vec2i(pixel.xy);
    let slope = height(at + vec2(1, 1)) - height(at);
    return vec4(vec3(0.1, 0.45, 0.7) + 6.0 * slope, 1.0);
}
