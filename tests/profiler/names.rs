//! Awkward names give sound labels and a valid file.

use gpu_scope::{TimedPasses, scope, trace::Loss};
use support::gpu::{Gpu, Tier};

use crate::{assert_warned, lost, validated};

#[test]
fn any_text_can_be_a_name() {
    let warnings = validated(|| {
        let long = "€".repeat(350_000);
        let cases = [
            ("\"quoted\" \\ back", "\"quoted\" \\ back"),
            ("two\nlines\t\u{1b}[31m", "two\nlines\t\u{1b}[31m"),
            ("nul\0inside", "nul\u{FFFD}inside"),
            ("🦀 </script><b>&amp;", "🦀 </script><b>&amp;"),
            ("", ""),
            (&long, &long[..1023]),
        ];
        for tier in Tier::READERS {
            let gpu = Gpu::new(tier);
            for (given, kept) in cases {
                let trace = gpu.trace(|| {
                    gpu.submit(|encoder| {
                        scope!(encoder, "{given}");
                        let label = Some(given);
                        let descriptor = wgpu::ComputePassDescriptor {
                            label,
                            ..Default::default()
                        };
                        gpu.dispatch(&mut encoder.begin_timed_compute_pass(&descriptor), 1);
                    });
                });
                // A pass with an empty label is an unlabelled one.
                let scopes = if given.is_empty() { 1 } else { 2 };
                let names: Vec<_> = trace.scopes().map(|scope| scope.name()).collect();
                assert_eq!(names, vec![kept; scopes]);
                assert_eq!(
                    lost(&trace, Loss::NameCut),
                    if given == long { 2 } else { 0 }
                );

                let mut json = Vec::new();
                trace.write_json(&mut json).unwrap();
                let file: serde_json::Value = serde_json::from_slice(&json).unwrap();
                let events = file.get("traceEvents").unwrap_or(&file).as_array().unwrap();
                let named =
                    |event: &&serde_json::Value| event["ph"] == "X" && event["name"] == kept;
                assert_eq!(events.iter().filter(named).count(), 2 * scopes);
                assert!(!trace.summary().to_string().contains('\u{1b}'));
            }
        }
    });
    assert_warned(&warnings, &["cut at 1024 bytes"]);
}
