//! Commands that are dropped, held back, reordered or refused, and scopes that stay open.

use gpu_scope::{Config, Scope, Timing, scope};
use support::{
    gpu::{Gpu, Tier},
    tree::{self, lines},
};

use crate::{count, recorded, recorded_many, validated};

/// With one query set, every slot of which has held a time, if `recycled`.
fn gpu_with_pool(tier: Tier, recycled: bool) -> Gpu {
    let gpu = Gpu::with(
        tier,
        wgpu::Features::empty(),
        Config::default().max_query_sets(1),
    );
    for _ in 0..if recycled { 3 } else { 0 } {
        let trace = gpu.trace(|| _ = gpu.queue.submit([recorded_many(&gpu, 800)]));
        assert_eq!(count(&trace, Timing::Measured), 800);
    }
    gpu
}

fn each_pool(test: impl Fn(&Gpu)) {
    for tier in Tier::READERS {
        test(&gpu_with_pool(tier, false));
        test(&gpu_with_pool(tier, true));
    }
}

#[test]
fn dropped_commands_get_no_time() {
    validated(|| {
        each_pool(|gpu| {
            let trace = gpu.trace(|| {
                let mut encoder = gpu.encoder();
                Scope::new("never finished").begin(&mut encoder).end();
                drop(encoder);
                drop(recorded(gpu, "never submitted"));
                gpu.queue.submit([recorded(gpu, "submitted")]);
            });
            let expected = [
                "never finished: not-submitted",
                "never submitted: not-submitted",
                "submitted: measured",
            ];
            assert_eq!(tree::timings(&trace), lines(&expected));
            assert_eq!(tree::scope(&trace, "never finished").gpu_time(), None);
            let stats = gpu.profiler.stats();
            let dropped = stats.iter().find(|path| path.name == "never submitted");
            assert_eq!(dropped.map(|path| (path.count, path.max)), Some((0, None)));
        });
    });
}

#[test]
fn a_refused_submission_gets_no_time() {
    validated(|| {
        each_pool(|gpu| {
            let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: 4,
                usage: wgpu::BufferUsages::COPY_DST,
                mapped_at_creation: false,
            });
            let trace = gpu.trace(|| {
                let errors = gpu.device.push_error_scope(wgpu::ErrorFilter::Validation);
                let mut encoder = gpu.encoder();
                Scope::new("refused")
                    .begin(&mut encoder)
                    .clear_buffer(&buffer, 0, None);
                let commands = encoder.finish();
                buffer.destroy();
                gpu.queue.submit([commands]);
                assert!(pollster::block_on(errors.pop()).is_some());
                gpu.queue.submit([recorded(gpu, "later")]);
            });
            assert_eq!(tree::scope(&trace, "refused").gpu_time(), None);
            assert_eq!(tree::scope(&trace, "later").timing(), Timing::Measured);
        });
    });
}

#[test]
fn late_and_reordered_commands_get_their_own_times() {
    validated(|| {
        each_pool(|gpu| {
            let _active = gpu.profiler.enter();
            let [first, second, third] = ["1", "2", "3"].map(|name| recorded(gpu, name));
            gpu.queue.submit([third]);
            let mut trace = gpu.profiler.flush().unwrap();
            assert_eq!(tree::timings(&trace), "3: measured\n");

            // The other slots go round several times meanwhile.
            for _ in 0..6 {
                gpu.queue.submit([recorded_many(gpu, 800)]);
                assert_eq!(count(&gpu.profiler.flush().unwrap(), Timing::Measured), 800);
            }
            gpu.queue.submit([second, first]);
            trace.append(gpu.profiler.flush().unwrap());
            let ran = ["3", "2", "1"].map(|name| tree::scope(&trace, name).gpu_span().unwrap());
            assert!(
                ran[0].end <= ran[1].start && ran[1].end <= ran[2].start,
                "{ran:?}"
            );
        });
    });
}

#[test]
fn a_scope_may_stay_open_across_collections() {
    validated(|| {
        each_pool(|gpu| {
            let _active = gpu.profiler.enter();
            let group = Scope::new("group").begin_group();
            let mut encoder = gpu.encoder();
            let mut open = Scope::new("open").begin(&mut encoder);
            gpu.work(&mut open);
            gpu.queue.submit([recorded(gpu, "meanwhile")]);
            let mut trace = gpu.profiler.flush().unwrap();
            assert_eq!(trace.len(), 1);

            open.end();
            gpu.queue.submit([encoder.finish()]);
            group.end();
            trace.append(gpu.profiler.flush().unwrap());
            let expected = [
                "group: derived",
                "  open: measured",
                "    meanwhile: measured",
            ];
            assert_eq!(tree::timings(&trace), lines(&expected));
        });
    });
}

#[test]
fn a_leaked_guard_adopts_no_later_scopes() {
    validated(|| {
        each_pool(|gpu| {
            let trace = gpu.trace(|| {
                let mut encoder = gpu.encoder();
                std::mem::forget(Scope::new("leaked").begin(&mut encoder));
                drop(encoder);
                gpu.queue.submit([recorded(gpu, "later")]);
            });
            let expected = ["leaked: not-submitted", "later: measured"];
            assert_eq!(tree::timings(&trace), lines(&expected));
        });
    });
}

#[test]
fn thousands_of_leaked_guards_leave_later_scopes_their_times() {
    validated(|| {
        let gpu = Gpu::new(Tier::Hooked);
        let trace = gpu.trace(|| {
            for _ in 0..3000 {
                std::mem::forget(Scope::new("leaked").begin(&mut gpu.encoder()));
                std::mem::forget(Scope::new("leaked group").begin_group());
            }
            gpu.submit(|encoder| {
                scope!(encoder, "later");
                scope!(encoder, "inside");
                gpu.work(encoder);
            });
        });
        let [later, inside] = ["later", "inside"].map(|name| tree::scope(&trace, name));
        assert_eq!([later.timing(), inside.timing()], [Timing::Measured; 2]);
        assert_eq!(inside.parent(), Some(later.id()));
    });
}

#[test]
fn collect_alone_delivers_everything() {
    validated(|| {
        each_pool(|gpu| {
            let _active = gpu.profiler.enter();
            gpu.queue.submit([recorded_many(gpu, 100)]);
            let mut trace = gpu_scope::Trace::default();
            for _ in 0..60_000 {
                trace.append(gpu.profiler.collect());
                if !trace.is_empty() {
                    break;
                }
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            assert_eq!(count(&trace, Timing::Measured), 100);
            assert!(gpu.profiler.flush().unwrap().is_empty());
        });
    });
}

/// The later work grows until it outlasts the collection, which it never would if that waited.
#[test]
fn collect_does_not_wait_for_later_work() {
    validated(|| {
        for tier in Tier::READERS {
            let gpu = Gpu::new(tier);
            let _active = gpu.profiler.enter();
            let outlasts = |doublings: u32| {
                gpu.queue.submit([recorded_many(&gpu, 10)]);
                gpu.device
                    .poll(wgpu::PollType::wait_indefinitely())
                    .unwrap();
                gpu.submit(|encoder| {
                    let mut pass = encoder.begin_compute_pass(&Default::default());
                    (0..1 << doublings).for_each(|_| gpu.dispatch(&mut pass, 16_384));
                });
                let later = std::sync::Arc::new(());
                let pending = later.clone();
                gpu.queue.on_submitted_work_done(|| drop(pending));
                let mut trace = gpu.profiler.collect();
                gpu.device.poll(wgpu::PollType::Poll).unwrap();
                let is_running = std::sync::Arc::strong_count(&later) == 2;
                trace.append(gpu.profiler.flush().unwrap());
                assert_eq!(count(&trace, Timing::Measured), 10);
                is_running
            };
            assert!((0..10).any(outlasts), "{tier:?}");
        }
    });
}

#[test]
fn commands_may_outlive_their_profiler() {
    validated(|| {
        for tier in Tier::READERS {
            let gpu = Gpu::new(tier);
            let mut commands = None;
            gpu.trace(|| commands = Some(recorded(&gpu, "orphan")));
            let Gpu {
                device,
                queue,
                profiler,
                ..
            } = gpu;
            drop(profiler);
            queue.submit(commands);
            assert!(device.poll(wgpu::PollType::wait_indefinitely()).is_ok());
        }
    });
}
