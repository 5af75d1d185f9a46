//! What a valid program may do to its encoders and passes while scopes are open.

use std::{task::Poll, thread};

use gpu_scope::{Config, Parent, Scope, TimedPasses, Timing, gpu_scope, scope};
use support::{
    gpu::{Gpu, Tier},
    process::child,
    renderdoc::capture,
    tree::{self, lines},
};
use wgpu::Features;

use crate::{assert_warned, count, recorded, validated};

const PASS: wgpu::ComputePassDescriptor<'_> = wgpu::ComputePassDescriptor {
    label: Some("pass"),
    timestamp_writes: None,
};

#[test]
fn the_programs_own_groups_may_cross_scopes() {
    validated(|| {
        for tier in Tier::READERS {
            let gpu = Gpu::new(tier);
            let trace = gpu.trace(|| {
                gpu.submit(|encoder| {
                    Scope::new("opens").begin(encoder).push_debug_group("own");
                    gpu.work(&mut Scope::new("between").begin(encoder));
                    let mut closes = Scope::new("closes").begin(encoder);
                    closes.pop_debug_group();
                    gpu.work(&mut Scope::new("inside").begin(&mut *closes));
                });
            });
            let [opens, between, closes, inside] = ["opens", "between", "closes", "inside"]
                .map(|name| tree::scope(&trace, name).gpu_span().unwrap());
            assert!(opens.end <= between.start && between.end <= closes.start);
            assert!(closes.start <= inside.start && inside.end <= closes.end);
        }
    });
}

/// Out of the attribute's sight.
fn kick(gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) {
    gpu.queue
        .submit([std::mem::replace(encoder, gpu.encoder()).finish()]);
}

#[gpu_scope]
fn batch(
    gpu: &Gpu,
    encoder: &mut wgpu::CommandEncoder,
    between: fn(&Gpu, &mut wgpu::CommandEncoder),
) {
    gpu.work(&mut Scope::new("old").begin(encoder));
    between(gpu, encoder);
    gpu.work(&mut Scope::new("new").begin(encoder));
}

fn replace_an_encoder(gpu: &Gpu) -> gpu_scope::Trace {
    gpu.trace(|| {
        scope!("all");
        gpu.submit(|encoder| batch(gpu, encoder, kick));
        gpu.queue.submit([recorded(gpu, "later")]);
    })
}

#[test]
fn any_code_may_replace_the_encoder_on_a_hooked_device() {
    let warnings = validated(|| {
        let trace = replace_an_encoder(&Gpu::new(Tier::Hooked));
        let expected = [
            "all: incomplete",
            "  batch: unclosed",
            "    old: measured",
            "    new: measured",
            "  later: measured",
        ];
        assert_eq!(tree::timings(&trace), lines(&expected));
    });
    assert_warned(&warnings, &["finished or replaced"]);
}

#[test]
fn a_replaced_encoders_labels_end_with_its_submission() {
    let command = child(|| drop(replace_an_encoder(&Gpu::new(Tier::Hooked))));
    let shown = capture(&command, "all");
    let markers = shown.descendants().into_iter();
    let found: Vec<_> = markers
        .map(|(depth, marker)| (depth, &*marker.name))
        .collect();
    let on_each = |name| [(0, "all"), (1, "batch"), (2, name)];
    let expected = [
        &on_each("old")[..],
        &on_each("new"),
        &[(0, "all"), (1, "later")],
    ];
    assert_eq!(found, expected.concat());
}

/// An engine's wrapper sees a pass's label as the hook will, and may keep it.
struct Engine<'a>(&'a mut wgpu::CommandEncoder, String);

impl Engine<'_> {
    fn begin_compute_pass(
        &mut self,
        descriptor: &wgpu::ComputePassDescriptor<'_>,
    ) -> wgpu::ComputePass<'_> {
        self.1 = descriptor.label.unwrap().into();
        self.0.begin_compute_pass(descriptor)
    }
}

#[gpu_scope(group)]
fn label_seen_by(engine: &mut Engine<'_>) -> String {
    engine.begin_compute_pass(&PASS);
    engine.1.clone()
}

#[test]
fn a_label_that_is_copied_or_made_up_writes_no_query() {
    validated(|| {
        let gpu = Gpu::new(Tier::Hooked);
        let use_text = |text: &str| {
            let mut encoder = gpu.encoder();
            encoder.insert_debug_marker(text);
            encoder.push_debug_group(text);
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: Some(text),
                timestamp_writes: None,
            });
            encoder.pop_debug_group();
            encoder.finish()
        };
        let mut copied = String::new();
        let trace = gpu.trace(|| {
            gpu.submit(|encoder| copied = label_seen_by(&mut Engine(encoder, String::new())));
            gpu.queue.submit([use_text(&copied)]);
        });
        assert_ne!(copied, "pass");
        assert_eq!(count(&trace, Timing::Measured), 1);

        let made_up = ["x00000000000000000".into(), "\u{E0000}".repeat(14), copied];
        let commands = made_up.each_ref().map(|text| use_text(text));
        drop(gpu.profiler);
        gpu.queue.submit(commands);
        gpu.device
            .poll(wgpu::PollType::wait_indefinitely())
            .unwrap();
    });
}

#[test]
fn any_number_of_open_passes_are_parents_on_any_thread() {
    const PASSES: usize = 100;
    for (tier, on_thread) in [
        (Tier::Hooked, false),
        (Tier::Hooked, true),
        (Tier::InPasses, true),
    ] {
        let gpu = Gpu::new(tier);
        let trace = gpu.trace(|| {
            scope!("frame");
            let mut encoders: Vec<_> = (0..PASSES).map(|_| gpu.encoder()).collect();
            let passes = encoders
                .iter_mut()
                .map(|it| it.begin_timed_compute_pass(&PASS));
            let passes: Vec<_> = passes.collect();
            let draw = || {
                for mut pass in passes {
                    scope!(pass, "draw");
                }
            };
            if on_thread {
                let parent = Parent::current();
                thread::scope(|threads| drop(threads.spawn(|| parent.run(draw))));
            } else {
                draw();
            }
            gpu.queue
                .submit(encoders.into_iter().map(|encoder| encoder.finish()));
        });
        let each = lines(&["  pass: measured", "    draw: measured"]);
        assert_eq!(
            tree::timings(&trace),
            format!("frame: derived\n{}", each.repeat(PASSES))
        );
    }
}

#[test]
fn a_counted_pass_may_be_lent_to_a_thread_that_knows_nothing_of_it() {
    validated(|| {
        for tier in Tier::READERS {
            let config = Config::default().pipeline_statistics(true);
            let gpu = Gpu::with(tier, Features::PIPELINE_STATISTICS_QUERY, config);
            let trace = gpu.trace(|| {
                gpu.submit(|encoder| {
                    let mut pass = encoder.begin_compute_pass(&Default::default());
                    scope!(pass, "outer");
                    let draw = || {
                        scope!(pass, "inner", profiler = gpu.profiler);
                        gpu.dispatch(pass, 2);
                    };
                    thread::scope(|threads| drop(threads.spawn(draw)));
                });
            });
            assert_eq!(count(&trace, Timing::Measured), 2);
            assert_eq!(
                tree::scope(&trace, "outer").invocations().unwrap().compute,
                128
            );
        }
    });
}

#[gpu_scope]
fn leaves_early(encoder: &mut wgpu::CommandEncoder, label: Option<&str>) -> Option<()> {
    encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
        label: Some(label?),
        timestamp_writes: None,
    });
    Some(())
}

#[test]
fn a_pass_that_never_began_takes_no_later_pass_along() {
    let gpu = Gpu::new(Tier::Hooked);
    let mut trace =
        gpu.trace(|| gpu.submit(|encoder| assert!(leaves_early(encoder, None).is_none())));
    trace.append(gpu.trace(|| {
        gpu.submit(|encoder| drop(label_seen_by(&mut Engine(encoder, String::new()))));
    }));
    let expected = [
        "leaves_early: measured",
        "label_seen_by: derived",
        "  pass: measured",
    ];
    assert_eq!(tree::timings(&trace), lines(&expected));
}

#[test]
fn a_scope_across_await_with_no_attribute_warns_with_the_fix() {
    async fn job(gpu: &Gpu) {
        let mut encoder = gpu.encoder();
        {
            scope!(encoder, "job");
            let mut polls = [Poll::Pending, Poll::Ready(())].into_iter();
            std::future::poll_fn(|_| polls.next().unwrap()).await;
        }
        gpu.queue.submit([encoder.finish()]);
    }
    let warnings = validated(|| {
        let gpu = Gpu::new(Tier::Hooked);
        let trace = gpu.trace(|| {
            let mut jobs = [(); 3].map(|()| Box::pin(job(&gpu)));
            let mut context = std::task::Context::from_waker(std::task::Waker::noop());
            for is_last in [false, true] {
                for job in &mut jobs {
                    assert_eq!(job.as_mut().poll(&mut context).is_ready(), is_last);
                }
            }
        });
        assert_eq!(count(&trace, Timing::Measured), 3);
    });
    assert_warned(&warnings, &["put #[gpu_scope] on the async fn"]);
}
