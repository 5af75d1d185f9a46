//! The end of a profiler, a thread or a process.

use std::{
    cell::RefCell,
    sync::{Arc, mpsc},
    thread,
};

use gpu_scope::{GroupGuard, Parent, Profiler, Scope, scope, trace::Loss};
use support::{
    gpu::{Gpu, Tier},
    process::child,
    programs::succeed,
    tree,
};

use crate::{lost, recorded, without_hanging};

/// A witness that has no other owner once the device has been freed.
fn held_by(device: &wgpu::Device) -> Arc<()> {
    let witness = Arc::new(());
    let held = witness.clone();
    device.set_device_lost_callback(move |_, _| _ = &held);
    witness
}

#[test]
fn an_idle_thread_does_not_keep_the_device() {
    without_hanging(|| {
        for tier in Tier::READERS {
            let gpu = Arc::new(Gpu::new(tier));
            let witness = held_by(&gpu.device);
            gpu.profiler.install();
            let ((has_recorded, recording), (stop, stopping)) =
                (mpsc::channel(), mpsc::channel::<()>());
            let workers = gpu.clone();
            let worker = thread::spawn(move || {
                workers.submit(|encoder| {
                    scope!(encoder, "named", profiler = workers.profiler);
                });
                workers.queue.submit([recorded(&workers, "installed")]);
                drop((workers, has_recorded));
                stopping.recv().unwrap_err();
            });
            recording.iter().for_each(|()| {});
            assert_eq!(gpu.profiler.flush().unwrap().len(), 2);

            Profiler::uninstall();
            assert_eq!(Arc::strong_count(&witness), 2);
            drop(gpu);
            assert_eq!(Arc::strong_count(&witness), 1, "{tier:?}");
            drop(stop);
            worker.join().unwrap();
        }
    });
}

#[test]
fn a_parent_keeps_its_profiler_running() {
    let gpu = Gpu::new(Tier::Hooked);
    let witness = held_by(&gpu.device);
    let parent = {
        let _active = gpu.profiler.enter();
        Parent::current()
    };
    drop(gpu);
    assert_eq!(Arc::strong_count(&witness), 2);
    drop(parent);
    assert_eq!(Arc::strong_count(&witness), 1);
}

#[test]
fn scopes_in_a_threads_last_destructors_end_or_are_counted() {
    struct Late(Option<GroupGuard>);

    impl Drop for Late {
        fn drop(&mut self) {
            scope!("too late");
        }
    }

    thread_local!(static LATE: RefCell<Late> = const { RefCell::new(Late(None)) });

    without_hanging(|| {
        let gpu = Gpu::new(Tier::Hooked);
        gpu.profiler.install();
        let worker = thread::spawn(|| {
            // First used before the profiler's own thread-locals, and so dropped after them.
            LATE.with_borrow_mut(|late| late.0 = Some(Scope::new("kept").begin_group()));
        });
        worker.join().unwrap();
        let trace = gpu.profiler.flush().unwrap();
        assert_eq!(tree::timings(&trace), "kept: nothing-timed\n");
        assert_eq!(lost(&trace, Loss::LeftOut), 1);
    });
}

#[test]
fn a_profiler_that_a_last_destructor_enters_counts_its_scopes() {
    struct Late(Profiler, Parent);

    impl Drop for Late {
        fn drop(&mut self) {
            self.1.run(|| {
                scope!("under the parent");
            });
            let _active = self.0.enter();
            scope!("entered");
        }
    }

    thread_local!(static LATE: RefCell<Option<Late>> = const { RefCell::new(None) });

    let gpu = Gpu::new(Tier::Hooked);
    let trace = gpu.trace(|| {
        let late = Late(gpu.profiler.clone(), Parent::current());
        let worker = thread::spawn(|| {
            LATE.set(Some(late));
            scope!("with no profiler");
        });
        worker.join().unwrap();
    });
    assert_eq!((trace.len(), lost(&trace, Loss::LeftOut)), (0, 2));
}

#[test]
fn any_number_of_guards_may_end_on_another_thread() {
    let gpu = Gpu::new(Tier::Hooked);
    let trace = gpu.trace(|| {
        let first = Scope::new("first").begin_group();
        let parent = Parent::default();
        let others: Vec<_> = (0..2000)
            .map(|_| parent.run(|| Scope::new("other").begin_group()))
            .collect();
        let last = Scope::new("last").begin_group();
        thread::spawn(|| drop((first, others, last)))
            .join()
            .unwrap();
        scope!("later");
    });
    assert_eq!(trace.len(), 2003);
    assert_eq!(tree::scope(&trace, "later").parent(), None);
}

#[cfg(unix)]
#[test]
fn a_forked_child_leaves_the_stream_alone() {
    // SAFETY: these are the C library's signatures.
    unsafe extern "C" {
        fn fork() -> i32;
        fn waitpid(process: i32, status: &mut i32, options: i32) -> i32;
        fn alarm(seconds: u32) -> u32;
        fn _exit(status: i32) -> !;
    }
    let mut command = child(|| {
        let Gpu {
            device,
            queue,
            profiler,
            pipeline,
        } = Gpu::new(Tier::Hooked);
        let active = profiler.enter();
        let mut encoder = device.create_command_encoder(&Default::default());
        drop(Scope::new("before").begin(&mut encoder));
        queue.submit([encoder.finish()]);
        // The driver's own threads are not in the child either.
        std::mem::forget((device, queue, pipeline));
        let mut status = -1;
        // SAFETY: the child only flushes and drops the profiler, and is killed if that hangs.
        unsafe {
            let process = fork();
            if process == 0 {
                alarm(30);
                profiler.flush().unwrap();
                drop((active, profiler));
                _exit(0);
            }
            waitpid(process, &mut status, 0);
        }
        assert_eq!(status, 0);
        drop(Scope::new("after").begin_group());
    });
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("trace.json");
    succeed(command.env("GPU_SCOPE_TRACE", &path));
    let trace = gpu_scope::Trace::load(&path).unwrap();
    assert_eq!(tree::names(&trace), "before\nafter\n");
}

#[test]
fn a_sink_that_fails_and_then_panics_spares_the_others() {
    struct Bad;

    impl gpu_scope::Sink for Bad {
        fn write(&mut self, _: &gpu_scope::Trace) -> std::io::Result<()> {
            Err(std::io::Error::other("disk full"))
        }
    }

    impl Drop for Bad {
        fn drop(&mut self) {
            std::panic::resume_unwind(Box::new(()));
        }
    }

    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("trace.json");
    let gpu = Gpu::new(Tier::Hooked);
    gpu.profiler.add_sink(Bad);
    gpu.profiler
        .add_sink(gpu_scope::sink::TraceFile::create(&path).unwrap());
    for _ in 0..3 {
        gpu.trace(|| drop(Scope::new("work").begin_group()));
    }
    drop(gpu);
    assert_eq!(gpu_scope::Trace::load(&path).unwrap().len(), 3);
}

#[test]
fn a_failed_submission_of_several_buffers_leaves_no_blank_query_to_read() {
    support::validation::succeed_silently(&mut child(|| {
        let gpu = Gpu::new(Tier::InPasses);
        gpu.device.on_uncaptured_error(Arc::new(drop));
        let trace = gpu.trace(|| {
            let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: 4,
                usage: wgpu::BufferUsages::COPY_DST,
                mapped_at_creation: false,
            });
            let mut bad = gpu.encoder();
            bad.clear_buffer(&buffer, 0, None);
            let commands = [recorded(&gpu, "good"), recorded(&gpu, "good"), bad.finish()];
            buffer.destroy();
            gpu.queue.submit(commands);
            gpu.queue.submit([recorded(&gpu, "next")]);
        });
        let timed = trace.scopes().filter(|it| it.timing().has_time());
        assert!(timed.map(|it| it.name()).eq(["next"]));
    }));
}
