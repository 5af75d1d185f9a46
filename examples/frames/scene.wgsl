// A grid of pillars that rise and fall, on a slab, under one distant light.

@group(0) @binding(0) var<uniform> clock: vec4f;
@group(0) @binding(1) var shadow_map: texture_depth_2d;
@group(0) @binding(2) var comparison: sampler_comparison;

const TO_LIGHT = vec3f(-0.64, 0.6, 0.48);
const TO_CAMERA = vec3f(0.48, 0.6, 0.64);

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) color: vec3f,
}

// A corner of one of the 12 triangles of a box. Instance 0 is the slab.
fn surface(vertex: u32, instance: u32) -> Surface {
    let axis = vertex / 12u;
    let side = f32(vertex / 6u % 2u) * 2.0 - 1.0;
    let corner = vertex % 6u % 3u + vertex % 6u / 3u;
    var unit: vec3f;
    unit[axis] = side;
    unit[(axis + 1u) % 3u] = f32(corner & 1u) * 2.0 - 1.0;
    unit[(axis + 2u) % 3u] = f32(corner >> 1u) * 2.0 - 1.0;
    var normal: vec3f;
    normal[axis] = side;

    if instance == 0u {
        let position = unit * vec3f(10.0, 0.2, 10.0) - vec3f(0.0, 0.2, 0.0);
        return Surface(camera(position), position, normal, vec3f(0.4));
    }
    let cell = vec2f(f32((instance - 1u) % 8u), f32((instance - 1u) / 8u)) * 2.0 - 7.0;
    let half_height = 0.9 + 0.7 * sin(2.0 * clock.x + 0.6 * length(cell));
    let position = unit * vec3f(0.4, half_height, 0.4) + vec3f(cell.x, half_height, cell.y);
    let color = mix(vec3f(0.1, 0.3, 0.8), vec3f(3.0, 1.2, 0.2), half_height / 1.6);
    return Surface(camera(position), position, normal, color);
}

// A parallel projection, looking against `to_eye`.
fn project(position: vec3f, to_eye: vec3f, half_size: vec2f) -> vec4f {
    let right = normalize(cross(vec3f(0.0, 1.0, 0.0), to_eye));
    let across = vec2f(dot(position, right), dot(position, cross(to_eye, right)));
    return vec4f(across / half_size, 0.5 - dot(position, to_eye) / 40.0, 1.0);
}

fn camera(position: vec3f) -> vec4f {
    return project(position, TO_CAMERA, vec2f(16.0, 9.0));
}

@vertex
fn from_light(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> @builtin(position) vec4f {
    return project(surface(vertex, instance).position, TO_LIGHT, vec2f(15.0));
}

@vertex
fn from_camera(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> Surface {
    return surface(vertex, instance);
}

@fragment
fn shade(in: Surface) -> @location(0) vec4f {
    // The offset keeps a surface from shadowing itself.
    let seen = project(in.position + 0.06 * in.normal, TO_LIGHT, vec2f(15.0));
    let lit = textureSampleCompare(shadow_map, comparison, seen.xy * vec2f(0.5, -0.5) + 0.5, seen.z);
    return vec4f(in.color * (0.1 + lit * max(dot(in.normal, TO_LIGHT), 0.0)), 1.0);
}
