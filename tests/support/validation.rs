//! Runs a program under Vulkan's validation layer, with synchronisation validation.

use std::{env, fs, path::Path, process::Command};

use crate::programs::{Printed, succeed};

/// Messages that come from the layer's or the loader's age, and say nothing about the program.
const ABOUT_THE_LAYER: [&str; 3] = [
    // New layers call the `enables` setting deprecated.
    "VALIDATION-SETTINGS",
    // Debian 12's does not know WGSL, which naga names as a shader's source.
    "Invalid source language operand: 10",
    // With NVIDIA's driver, something below wgpu and ash asks a device for this instance function.
    "vkGetPhysicalDeviceVideoEncodeQualityLevelPropertiesKHR",
];

/// Whether the message says nothing about the program.
pub fn is_about_the_layer(message: &str) -> bool {
    ABOUT_THE_LAYER.iter().any(|known| message.contains(known))
}

/// Runs the command, which must succeed. The layer must load, and must have no error or warning.
#[track_caller]
pub fn succeed_silently(command: &mut Command) -> Printed {
    let directory = tempfile::tempdir().unwrap();
    let log = directory.path().join("log");
    let settings = [
        ("debug_action", "VK_DBG_LAYER_ACTION_LOG_MSG"),
        ("log_filename", log.to_str().unwrap()),
        // `info` makes the layer announce itself, so that silence can be told from absence.
        ("report_flags", "error,warn,info"),
        // So that a test can provoke one message again and again.
        ("duplicate_message_limit", "0"),
        ("validate_sync", "true"),
        // The same, for Debian 12's layer.
        (
            "enables",
            "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
        ),
        ("syncval_shader_accesses_heuristic", "true"),
    ];
    let settings = settings.map(|(key, value)| format!("khronos_validation.{key} = {value}\n"));
    let settings_path = directory.path().join("vk_layer_settings.txt");
    fs::write(&settings_path, settings.concat()).unwrap();

    let printed = succeed(
        command
            .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
            .env("VK_LAYER_SETTINGS_PATH", settings_path),
    );

    let log = fs::read_to_string(log).unwrap_or_default();
    assert!(
        log.contains("Khronos Validation Layer Active") && log.contains("SYNCHRONIZATION"),
        "synchronisation validation did not start; ./tests/run.sh sets the layer up:\n{log}"
    );
    assert!(
        complaints_in(&log).is_empty(),
        "{command:?} is not valid Vulkan:\n{log}"
    );
    printed
}

/// In a process that [`succeed_silently`] runs, the start of each error and warning so far.
pub fn complaints() -> Vec<String> {
    let settings = env::var_os("VK_LAYER_SETTINGS_PATH").expect("the layer is set up");
    let log = fs::read_to_string(Path::new(&settings).with_file_name("log"));
    complaints_in(&log.unwrap_or_default())
}

fn complaints_in(log: &str) -> Vec<String> {
    // What a message is about is in its first three lines.
    let lines: Vec<_> = log.lines().chain(["", ""]).collect();
    let complains = |head: &&[&str]| {
        (head[0].contains("Validation Error") || head[0].contains("Validation Warning"))
            && !is_about_the_layer(&head.concat())
    };
    let heads = lines.windows(3).filter(complains);
    heads.map(|head| head.join("\n")).collect()
}
