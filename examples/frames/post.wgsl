// Effects over the whole picture.

@group(0) @binding(0) var linear: sampler;
@group(0) @binding(1) var scene: texture_2d<f32>;
@group(0) @binding(2) var glow: texture_2d<f32>;

struct Pixel {
    @builtin(position) clip: vec4f,
    @location(0) uv: vec2f,
}

// One triangle that covers the target.
@vertex
fn cover(@builtin(vertex_index) vertex: u32) -> Pixel {
    let uv = vec2f(f32(vertex & 1u), f32(vertex >> 1u)) * 2.0;
    return Pixel(vec4f(uv * vec2f(2.0, -2.0) + vec2f(-1.0, 1.0), 0.0, 1.0), uv);
}

@fragment
fn bloom(in: Pixel) -> @location(0) vec4f {
    let spacing = 4.0 / vec2f(textureDimensions(scene));
    var sum: vec3f;
    for (var tap = 0; tap < 25; tap++) {
        let offset = vec2f(f32(tap % 5 - 2), f32(tap / 5 - 2)) * spacing;
        sum += max(textureSampleLevel(scene, linear, in.uv + offset, 0.0).rgb - 1.0, vec3f(0.0));
    }
    return vec4f(sum / 25.0, 1.0);
}

@fragment
fn tone_map(in: Pixel) -> @location(0) vec4f {
    let light = textureSample(scene, linear, in.uv).rgb + textureSample(glow, linear, in.uv).rgb;
    return vec4f(light / (1.0 + light), 1.0);
}
