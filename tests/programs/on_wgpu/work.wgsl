@group(0) @binding(0) var<storage, read_write> hash: u32;

@compute @workgroup_size(1)
fn fold(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) count: vec3u) {
    if group.x == 0 {
        hash = 31 * hash + count.x;
    }
}

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) color: vec4f,
}

@vertex
fn cover(@builtin(vertex_index) index: u32, @builtin(instance_index) id: u32) -> Corner {
    let position = vec2f(vec2(index & 1, index >> 1)) * 4 - 1;
    return Corner(vec4(position, 0, 1), vec4(fract(f32(id) * vec3(0.31, 0.57, 0.83)), 0.25));
}

@fragment
fn blend(corner: Corner) -> @location(0) vec4f {
    return corner.color;
}
