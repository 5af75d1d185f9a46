//! Random traces, in which a child may run anywhere, against a model that counts tick by tick.

use std::time::Duration;

use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

use crate::{
    Timing, Trace,
    report::{Grouping, Summary},
    trace::{Interval, Record},
};

/// A set of ticks, one for each bit.
type Ticks = u64;

fn ticks(span: Option<Interval>) -> Ticks {
    span.map_or(0, |span| (1 << span.end) - (1 << span.start))
}

fn time(ticks: Ticks) -> Duration {
    Duration::from_nanos(ticks.count_ones().into())
}

#[derive(Clone, Debug)]
struct Planned {
    parent: Option<usize>,
    timing: Timing,
    track: u32,
    cpu: Interval,
    gpu: Interval,
}

struct Model(Vec<Planned>);

fn models() -> impl Strategy<Value = Vec<Planned>> {
    let span = || {
        (0..40u64, 0..20u64).prop_map(|(start, len)| Interval {
            start,
            end: start + len,
        })
    };
    let timings = &[
        Timing::Measured,
        Timing::Measured,
        Timing::Derived,
        Timing::NothingTimed,
    ];
    let scope = (
        any::<Index>(),
        prop::sample::select(timings),
        0..2u32,
        span(),
        span(),
    );
    vec(scope, 1..10).prop_map(|scopes| {
        let plan =
            |(nth, (parent, timing, track, cpu, gpu)): (usize, (Index, _, _, _, _))| Planned {
                parent: parent.index(nth + 1).checked_sub(1),
                timing,
                track,
                cpu,
                gpu,
            };
        scopes.into_iter().enumerate().map(plan).collect()
    })
}

impl Model {
    fn inside(&self, outer: usize) -> impl Iterator<Item = &Planned> {
        self.0.iter().filter(move |scope| {
            std::iter::successors(scope.parent, |&at| self.0[at].parent).any(|at| at == outer)
        })
    }

    fn work<'a>(scopes: impl Iterator<Item = &'a Planned>) -> Ticks {
        let measured = scopes.filter(|scope| scope.timing == Timing::Measured);
        measured.fold(0, |all, scope| all | ticks(Some(scope.gpu)))
    }

    /// With `loose`, each derived scope's own planned span is work that has no scope.
    fn trace(&self, name: impl Fn(usize) -> String, loose: bool) -> Trace {
        let mut trace = Trace::default();
        for (at, scope) in self.0.iter().enumerate() {
            let parent = scope.parent.map_or(0, |parent| parent as u64 + 1);
            let record = trace.sketch(at as u64 + 1, parent, &name(at));
            record.recorded(scope.cpu.start, scope.cpu.end).thread = scope.track;
            record.timing = Timing::NothingTimed;
            let mut work = Self::work(self.inside(at));
            if loose {
                let derived = self
                    .inside(at)
                    .chain([scope])
                    .filter(|s| s.timing == Timing::Derived);
                work = derived.fold(work, |all, scope| all | ticks(Some(scope.gpu)));
            }
            if scope.timing == Timing::Measured {
                record.ran(scope.gpu.start, scope.gpu.end).queue = scope.track;
            } else if scope.timing == Timing::Derived && work != 0 {
                let end = Ticks::BITS - work.leading_zeros();
                record.derived(
                    work.trailing_zeros().into(),
                    end.into(),
                    work.count_ones().into(),
                );
                record.queue = 2;
            }
        }
        trace
    }
}

fn assert_adds_up(summary: &Summary) {
    let Some(busy) = summary.gpu_busy() else {
        return;
    };
    assert!(busy <= summary.wall_time());
    let charged = summary.wall.idle.iter().map(|charge| charge.nanos).sum();
    assert_eq!(summary.gpu_idle(), Some(Duration::from_nanos(charged)));
    for row in summary.rows() {
        assert!(row.self_time() <= row.gpu().map(|times| times.total()) || summary.by_name);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 512,
        rng_seed: RngSeed::Fixed(15),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_piece_of_work_counts_once(scopes in models()) {
        let model = Model(scopes);
        let trace = model.trace(|at| at.to_string(), false);
        let summary = trace.summary();
        let busy = time(Model::work(model.0.iter()));
        prop_assert_eq!(summary.gpu_busy().unwrap_or_default(), busy);
        let extent = trace.records.iter().filter_map(Record::extent).reduce(Interval::hull);
        prop_assert_eq!(summary.wall_time(), time(ticks(extent)));
        assert_adds_up(&summary);

        for row in summary.rows() {
            let at: usize = row.name().parse().unwrap();
            let scope = &model.0[at];
            let alongside = || model.inside(at).filter(|inner| inner.track == scope.track);
            let recording = alongside().fold(0, |all, inner| all | ticks(Some(inner.cpu)));
            prop_assert_eq!(row.cpu_self_time(), Some(time(ticks(Some(scope.cpu)) & !recording)));
            if row.gpu().is_some() {
                let own = Model::work([scope].into_iter()) & !Model::work(alongside());
                prop_assert_eq!(row.self_time(), Some(time(own)));
            }
        }
    }

    #[test]
    fn an_idle_tick_goes_to_the_scope_that_was_entered_last(mut scopes in models()) {
        scopes.iter_mut().for_each(|scope| scope.track = 0);
        let model = Model(scopes);
        let summary = model.trace(|at| at.to_string(), false).summary();
        prop_assume!(summary.gpu_busy().is_some());
        let mut expected = vec![0; model.0.len()];
        let busy = Model::work(model.0.iter());
        for tick in (0..60).filter(|tick| busy >> tick & 1 == 0) {
            let open = model.0.iter().enumerate().filter(|s| ticks(Some(s.1.cpu)) >> tick & 1 == 1);
            let last = open.max_by_key(|(at, s)| (s.cpu.start, u64::MAX - s.cpu.end, *at));
            last.inspect(|(at, _)| expected[*at] += 1);
        }
        let mut found = vec![0; model.0.len()];
        for charge in &summary.wall.idle {
            if let Some(row) = charge.cause.row {
                found[summary.row(row).name().parse::<usize>().unwrap()] = charge.nanos;
            }
        }
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn busy_never_exceeds_the_span(
        scopes in models(),
        warm_up in 0..3usize,
        by_name in any::<bool>(),
    ) {
        let model = Model(scopes);
        let trace = model.trace(|at| (at % 2).to_string(), true);
        let summary = Summary::new(&trace, Grouping::default().skip_warmup(warm_up).by_name(by_name));
        assert_adds_up(&summary);
        let spans = trace.records.iter().fold(0, |all, record| all | ticks(record.gpu));
        prop_assert!(summary.gpu_busy() <= Some(time(spans)));
    }
}
