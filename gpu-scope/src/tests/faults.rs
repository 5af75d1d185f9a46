use std::time::Duration;

use super::scripted::{Encoder, start};
use crate::{
    Config, FlushError, Scope, Timing, Trace, time,
    trace::{ClockMethod, Loss, TracedScope},
};

fn siblings(name: &str, count: usize) -> Encoder {
    let mut encoder = Encoder::new();
    (0..count).for_each(|_| Scope::new(name).begin(&mut encoder).end());
    encoder
}

fn count(trace: &Trace, timing: Timing) -> usize {
    trace.scopes().filter(|it| it.timing() == timing).count()
}

fn named<'a>(trace: &'a Trace, name: &str) -> TracedScope<'a> {
    trace.scopes().find(|it| it.name() == name).unwrap()
}

#[test]
fn a_stalled_gpu_costs_times_but_no_labels_and_no_further_sets() {
    let config = Config::default().max_query_sets(2);
    let (profiler, gpu) = start(config, |gpu| gpu.is_stalled = true);
    let _active = profiler.enter();
    let mut trace = Trace::default();
    for _ in 0..100 {
        let encoder = siblings("stalled", 100);
        assert_eq!(encoder.labels_pushed, 100);
        gpu.lock().queue.push_back(encoder);
        trace.append(profiler.collect());
    }
    assert!(matches!(profiler.flush(), Err(FlushError::TimedOut(_))));
    assert_eq!((trace.len(), gpu.lock().sets), (0, 2));

    gpu.lock().is_stalled = false;
    let trace = profiler.flush().unwrap();
    let measured = count(&trace, Timing::Measured);
    assert!((2000..=4096).contains(&measured), "{measured}");
    assert_eq!(count(&trace, Timing::OutOfQueries), 10_000 - measured);

    let encoder = siblings("resumed", 100);
    gpu.lock().queue.push_back(encoder);
    assert_eq!(count(&profiler.flush().unwrap(), Timing::Measured), 100);
}

#[test]
fn impossible_timestamps_give_no_time_and_spare_the_children() {
    let faults: [fn(u64) -> (u64, u64); 5] = [
        |_| (0, 0),
        |tick| (tick, 0),
        |tick| (0, tick),
        |tick| (tick, tick - 1),
        |tick| (tick, u64::MAX),
    ];
    // The first scope on an encoder works out its surroundings, and later ones find them cached.
    for (fault, before, calibration) in faults.into_iter().flat_map(|fault| {
        [
            (fault, 0, Some(0)),
            (fault, 1, Some(0)),
            (fault, 0, None),
            (fault, 1, None),
        ]
    }) {
        let (profiler, gpu) = start(Config::default(), |gpu| gpu.calibration_error = calibration);
        let _active = profiler.enter();
        let mut encoder = siblings("before", before);
        let mut parent = Scope::new("parent").begin(&mut encoder);
        Scope::new("child").begin(&mut parent).end();
        parent.end();
        {
            let mut gpu = gpu.lock();
            let tick = gpu.ticks_at(time::now());
            gpu.forced_ticks.extend(vec![tick; 2 * before]);
            gpu.forced_ticks
                .extend([fault(tick).0, tick, tick + 50, fault(tick).1]);
            gpu.queue.push_back(encoder);
        }
        let trace = profiler.flush().unwrap();
        let (parent, child) = (named(&trace, "parent"), named(&trace, "child"));
        assert_eq!(
            (parent.timing(), parent.gpu_span()),
            (Timing::Invalid, None)
        );
        assert!(child.gpu_time().unwrap().as_nanos().abs_diff(50) <= 1);
        let error = trace.clock().unwrap().error;
        assert!(child.gpu_span().unwrap().start + error >= child.cpu_span().unwrap().start);
        let stats = profiler.stats();
        assert_eq!(
            stats.iter().find(|it| it.name == "parent").unwrap().count,
            0
        );
    }
}

#[test]
fn a_narrow_counter_may_wrap_inside_a_scope() {
    const LAST: u64 = (1 << 36) - 10;
    let (profiler, gpu) = start(Config::default(), |gpu| {
        gpu.valid_bits = 36;
        gpu.period = 52.0833;
        gpu.calibration_error = None;
    });
    let _active = profiler.enter();
    let encoder = siblings("wraps", 1);
    {
        let mut gpu = gpu.lock();
        gpu.first_tick = 0;
        gpu.first_tick = LAST - gpu.ticks_at(time::now());
        gpu.forced_ticks.extend([LAST, 5]);
        gpu.queue.push_back(encoder);
    }
    let mut trace = profiler.flush().unwrap();
    std::thread::sleep(Duration::from_millis(1));
    let encoder = siblings("later", 1);
    gpu.lock().queue.push_back(encoder);
    trace.append(profiler.flush().unwrap());

    let [wraps, later] = ["wraps", "later"].map(|name| named(&trace, name).gpu_span().unwrap());
    assert!(
        (780..=783).contains(&(wraps.end - wraps.start).as_nanos()),
        "{wraps:?}"
    );
    assert!(wraps.end < later.start, "{wraps:?} {later:?}");
}

#[test]
fn a_wrong_calibration_gives_way_to_bracketing() {
    let (profiler, gpu) = start(Config::default(), |gpu| {
        gpu.calibration_error = Some(12_000_000_000);
    });
    let _active = profiler.enter();
    for round in 1..=3 {
        let mut encoder = Encoder::new();
        encoder.owner = round;
        Scope::new("work").begin(&mut encoder).end();
        gpu.lock().queue.push_back(encoder);
        let trace = profiler.flush().unwrap();

        let (clock, work) = (trace.clock().unwrap(), named(&trace, "work"));
        assert_eq!(clock.method, ClockMethod::Bracketed);
        assert!(work.gpu_span().unwrap().start + clock.error >= work.cpu_span().unwrap().start);
        assert!(clock.error < Duration::from_secs(6), "{clock:?}");
        let ticks = gpu.lock().written[&round].clone();
        let (written, reported) = (
            ticks[1] - ticks[0],
            work.gpu_time().unwrap().as_nanos() as u64,
        );
        assert!(
            reported.abs_diff(written) <= 1 + written / 1000,
            "{reported} {written}"
        );
    }
    assert!(!profiler.capabilities().calibrated_clock.is_available());
}

#[test]
fn a_failed_read_costs_only_its_own_scopes() {
    let (profiler, gpu) = start(Config::default(), |_| {});
    let _active = profiler.enter();
    for (fails, timing) in [(false, Timing::Measured), (true, Timing::Unreadable)].repeat(2) {
        let encoder = siblings("work", 10);
        gpu.lock().queue.push_back(encoder);
        gpu.lock().fails_reads = fails;
        assert_eq!(count(&profiler.flush().unwrap(), timing), 10);
    }
    assert_eq!(profiler.stats()[0].count, 20);
}

#[test]
fn work_that_is_reported_done_but_never_ran_gets_no_earlier_time() {
    let (profiler, gpu) = start(Config::default().max_query_sets(1), |_| {});
    let _active = profiler.enter();
    let mut stale = 0;
    for round in 0..12 {
        let encoder = siblings("work", 1000);
        gpu.lock().queue.push_back(encoder);
        gpu.lock().skips_writes = round >= 6;
        let trace = profiler.flush().unwrap();
        assert_eq!(
            count(&trace, Timing::Measured),
            if round < 6 { 1000 } else { 0 }
        );
        stale += count(&trace, Timing::Stale);
    }
    assert!(stale > 5000, "{stale}");
}

#[test]
fn past_the_limit_the_oldest_scopes_expire_and_none_goes_uncounted() {
    let (profiler, gpu) = start(Config::default().max_pending_scopes(1000), |_| {});
    let _active = profiler.enter();
    let (mut trace, mut held) = (Trace::default(), Vec::new());
    for _ in 0..10 {
        held.push(siblings("held", 500));
        trace.append(profiler.collect());
    }
    let expired = count(&trace, Timing::Expired);
    assert!((2500..5000).contains(&expired), "{expired}");
    gpu.lock().queue.extend(held);
    trace.append(profiler.flush().unwrap());
    let dropped = trace
        .losses()
        .filter(|&(loss, _)| loss == Loss::NotCollected);
    let dropped: u64 = dropped.map(|(_, count)| count).sum();
    assert_eq!(trace.len() as u64 + dropped, 5000);
    assert_eq!(
        count(&trace, Timing::Measured) + count(&trace, Timing::Expired),
        trace.len()
    );
}

#[test]
fn a_guard_may_end_on_another_thread() {
    let (profiler, gpu) = start(Config::default(), |_| {});
    let _active = profiler.enter();
    let mut encoder = Encoder::new();
    for _ in 0..3 {
        let guard = Scope::new("moved").begin(&mut encoder);
        std::thread::scope(|threads| drop(threads.spawn(move || guard.end())));
        Scope::new("sibling").begin(&mut encoder).end();
        let guard = Scope::new("moved").begin(&mut encoder);
        std::thread::scope(|threads| drop(threads.spawn(move || guard.end())));
    }
    assert!(encoder.open_labels.is_empty());
    gpu.lock().queue.push_back(encoder);
    let trace = profiler.flush().unwrap();
    assert_eq!(count(&trace, Timing::Measured), 9, "{}", trace.summary());
    assert!(trace.scopes().all(|scope| scope.parent().is_none()));
}

#[test]
fn untimed_work_makes_a_sum_incomplete_even_beside_work_that_never_ran() {
    let (profiler, gpu) = start(Config::default(), |_| {});
    let _active = profiler.enter();
    let outer = Scope::new("outer").begin_group();
    let timed = siblings("timed", 1);
    let inner = Scope::new("inner").begin_group();
    drop(siblings("dropped", 1));
    let mut untimed = Encoder::new();
    untimed.obstacle = Some(Timing::Multiview);
    Scope::new("untimed").begin(&mut untimed).end();
    drop((inner, outer));
    gpu.lock().queue.extend([timed, untimed]);
    let trace = profiler.flush().unwrap();
    assert_eq!(named(&trace, "inner").timing(), Timing::Multiview);
    assert_eq!(named(&trace, "outer").timing(), Timing::Incomplete);
}

#[test]
fn a_scope_arrives_though_the_one_around_it_ends_on_another_thread() {
    let (profiler, gpu) = start(Config::default(), |_| {});
    let _active = profiler.enter();
    let mut encoder = Encoder::new();
    let mut outer = Scope::new("outer").begin(&mut encoder);
    Scope::new("inner")
        .profiler(&profiler)
        .begin(&mut outer)
        .end();
    let finish = || outer.end();
    std::thread::scope(|threads| drop(threads.spawn(finish)));
    gpu.lock().queue.push_back(encoder);
    let flush = || profiler.flush().unwrap();
    let trace = std::thread::scope(|threads| threads.spawn(flush).join().unwrap());
    assert_eq!(count(&trace, Timing::Measured), 2);
}
