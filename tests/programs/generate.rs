//! Makes a valid program from a seed.

use support::gpu::Tier;

use crate::program::{Fate, Form, Id, MAX_STEPS, Op, Pass, Program, Query, Step, Target};

/// Constructs to do without, such as `Construct::Crowd`, while narrowing a failure down.
const LEFT_OUT: &[Construct] = &[];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Construct {
    Scope(Form),
    Record(Fate),
    Thread,
    LentPass,
    Fork,
    Switch,
    /// A scope on one encoder, within a scope on a second, within a scope on the first.
    Interleaving,
    /// Outside every scope on the encoder, or deeper inside those that expect it.
    Replace,
    /// Right in a scope that can see it, as can all others on the encoder.
    SeenReplace,
    /// Inside a scope that cannot see it.
    HiddenReplace,
    Secondary,
    ComputePass,
    RenderPass,
    OwnWrites,
    Kept,
    /// Begun or used right in a scope that it outlasts.
    KeptAcross,
    Crowd,
    Work,
    Fail,
    DebugGroup,
    /// A debug group that one scope opens and another closes.
    CrossingGroup,
    Query(Query),
    Submit,
    Collect,
    Stats,
}

/// Each construct that a target has, with its weight.
pub fn constructs(target: Target) -> Vec<(Construct, usize)> {
    use Construct::*;
    let mut all = vec![
        (Scope(Form::Parameter), 4),
        (Scope(Form::On), 4),
        (Scope(Form::Statement), 4),
        (Scope(Form::Guard), 4),
        (Scope(Form::GroupFunction), 3),
        (Scope(Form::GroupStatement), 3),
        (Record(Fate::Submitted), 5),
        (Record(Fate::DroppedOpen), 1),
        (Record(Fate::DroppedFinished), 1),
        (Thread, 2),
        (LentPass, 3),
        (Fork, 1),
        (Switch, 8),
        (Interleaving, 1),
        (RenderPass, 8),
        (Work, 10),
        (DebugGroup, 2),
        (CrossingGroup, 2),
        (Query(self::Query::Occlusion), 5),
        (Query(self::Query::Statistics), 4),
        (Submit, 2),
        (Collect, 1),
        (Stats, 1),
    ];
    match target {
        Target::Ash { .. } => all.push((Secondary, 5)),
        Target::Wgpu(_) => all.extend([
            (Scope(Form::Beginning), 3),
            (Scope(Form::Holding), 2),
            (Scope(Form::Keeper), 2),
            (Scope(Form::Replacing), 2),
            (Scope(Form::Batcher), 2),
            (Replace, 1),
            (SeenReplace, 20),
            (ComputePass, 10),
            (OwnWrites, 4),
            (Kept, 2),
            (KeptAcross, 30),
            (Crowd, 1),
            (Fail, 1),
        ]),
    }
    if target == Target::Wgpu(Tier::Hooked) {
        all.push((HiddenReplace, 2));
    }
    all.retain(|(construct, _)| !LEFT_OUT.contains(construct));
    all
}

/// The program, and the constructs in it.
pub fn generate(target: Target, seed: u64) -> (Program, Vec<Construct>) {
    let mut generator = Generator {
        random: fastrand::Rng::with_seed(seed),
        constructs: constructs(target),
        used: Vec::new(),
        next_id: 0,
    };
    let mut steps = Vec::new();
    while generator.has_room() {
        generator.add(&mut steps, Context::default());
    }
    (Program(steps), generator.used)
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Recorder {
    #[default]
    None,
    Encoder,
    Secondary,
    ComputePass,
    RenderPass,
}

/// What decides which steps are valid at some point.
#[derive(Clone, Copy, Default)]
struct Context {
    on: Recorder,
    depth: u32,
    /// The scope whose body this is.
    form: Option<Form>,
    has_other_encoder: bool,
    /// A scope on this encoder would not see it replaced.
    has_blind_scope: bool,
    /// Among threads that run at once, a submission would make the results a matter of chance.
    is_forked: bool,
    /// Inside a `Switch`, a scope's parent depends on which open scopes are on its encoder. The
    /// docs leave that open for one that may lose its encoder, so the two are kept apart.
    is_switched: bool,
    may_lose_encoder: bool,
}

impl Context {
    fn allows(self, construct: Construct) -> bool {
        use Construct::*;
        let on_encoder = self.on == Recorder::Encoder;
        let in_pass = matches!(self.on, Recorder::ComputePass | Recorder::RenderPass);
        let is_unswitched = on_encoder && !self.is_switched;
        let sees = |what: fn(Form) -> bool| self.form.is_some_and(what);
        match construct {
            Scope(form) if form.is_group() => true,
            Scope(form) if form.sees_kept_pass() || form.sees_replacement() => is_unswitched,
            Scope(Form::Beginning) | ComputePass | OwnWrites => on_encoder,
            Scope(_) | Work | Fail | DebugGroup | CrossingGroup => self.on != Recorder::None,
            RenderPass => on_encoder || self.on == Recorder::Secondary,
            Thread => !in_pass,
            LentPass | Query(self::Query::Statistics) => in_pass,
            Query(self::Query::Occlusion) => self.on == Recorder::RenderPass,
            Interleaving => on_encoder && !self.may_lose_encoder,
            Switch => on_encoder && self.has_other_encoder && !self.may_lose_encoder,
            Replace => is_unswitched && !self.has_blind_scope && !sees(Form::sees_replacement),
            SeenReplace => !self.has_blind_scope && sees(Form::sees_replacement),
            HiddenReplace => is_unswitched && self.has_blind_scope,
            Secondary => is_unswitched,
            Kept => is_unswitched && !sees(Form::sees_kept_pass),
            KeptAcross => sees(Form::sees_kept_pass),
            Crowd => self.depth < 2,
            Submit => !self.is_forked,
            Record(_) | Fork | Collect | Stats => true,
        }
    }

    /// Little happens without an encoder, and some scopes exist for the sake of one construct.
    fn favours(self, construct: Construct) -> bool {
        match (construct, self.form) {
            (Construct::Record(Fate::Submitted), _) => self.on == Recorder::None,
            (Construct::Scope(inner), Some(form)) => {
                form.sees_kept_pass() && inner.sees_kept_pass()
            }
            (Construct::ComputePass, form) => form == Some(Form::Beginning),
            _ => false,
        }
    }

    /// For the body of a step.
    fn inside(mut self, op: Op) -> Self {
        self.depth += 1;
        self.form = None;
        match op {
            Op::Scope(form) => {
                self.form = Some(form);
                self.has_blind_scope |= !form.is_group() && !form.sees_replacement();
                self.may_lose_encoder |= form.sees_kept_pass() || form.sees_replacement();
            }
            Op::Record(_) => {
                self.has_other_encoder = self.on == Recorder::Encoder;
                self.has_blind_scope = false;
                self.on = Recorder::Encoder;
            }
            Op::Fork { .. } => (self.on, self.is_forked) = (Recorder::None, true),
            Op::Switch => self.is_switched = true,
            Op::Secondary => self.on = Recorder::Secondary,
            Op::Pass(pass) if pass.is_render => self.on = Recorder::RenderPass,
            Op::Pass(_) | Op::Kept(_) => self.on = Recorder::ComputePass,
            _ => {}
        }
        self
    }
}

struct Generator {
    random: fastrand::Rng,
    constructs: Vec<(Construct, usize)>,
    used: Vec<Construct>,
    next_id: Id,
}

impl Generator {
    /// The rest is for constructs that are under way.
    fn has_room(&self) -> bool {
        self.next_id < MAX_STEPS / 3
    }

    fn add(&mut self, steps: &mut Vec<Step>, at: Context) {
        let choices = self.constructs.iter().filter(|it| at.allows(it.0));
        let choices: Vec<_> = choices
            .flat_map(|&(it, weight)| vec![it; if at.favours(it) { 5 * weight } else { weight }])
            .collect();
        let construct = self.random.choice(choices).unwrap();
        self.used.push(construct);
        let has_parent = self.random.u8(..3) > 0;
        let op = match construct {
            Construct::DebugGroup => {
                steps.push(self.leaf(Op::Push));
                steps.extend(self.body(at.inside(Op::Push)));
                Op::Pop
            }
            Construct::CrossingGroup => {
                let op = Op::Scope(Form::Parameter);
                let mut opening = self.step(op, at);
                opening.body.push(self.leaf(Op::Push));
                let mut closing = self.leaf(op);
                closing.body.push(self.leaf(Op::Pop));
                closing.body.extend(self.body(at.inside(op)));
                return steps.extend([opening, closing]);
            }
            Construct::Interleaving => {
                let (scope, record) = (Op::Scope(Form::On), Op::Record(Fate::Submitted));
                return steps.push(self.nest(&[scope, record, scope, Op::Switch, scope], at));
            }
            Construct::Crowd => {
                let mut crowd = self.leaf(Op::Crowd);
                for _ in 0..self.random.u8(17..24) {
                    let ops = [
                        Op::Pass(self.pass(false, false)),
                        Op::Scope(Form::Statement),
                    ];
                    crowd.body.push(self.nest(&ops, at));
                }
                return steps.push(crowd);
            }
            Construct::Scope(form) => Op::Scope(form),
            Construct::Record(fate) => Op::Record(fate),
            Construct::Thread | Construct::LentPass => Op::Thread { has_parent },
            Construct::Fork => Op::Fork { has_parent },
            Construct::Switch => Op::Switch,
            Construct::Replace | Construct::SeenReplace | Construct::HiddenReplace => {
                match self.random.u8(..6) {
                    0 => Op::Replace(Fate::DroppedOpen),
                    _ => Op::Replace(Fate::Submitted),
                }
            }
            Construct::Secondary => Op::Secondary,
            Construct::ComputePass => Op::Pass(self.pass(false, false)),
            Construct::RenderPass => Op::Pass(self.pass(true, false)),
            Construct::OwnWrites => {
                let is_render = self.random.bool();
                Op::Pass(self.pass(is_render, true))
            }
            Construct::Kept | Construct::KeptAcross => Op::Kept(self.pass(false, false)),
            Construct::Work => Op::Work,
            Construct::Fail => Op::Fail,
            Construct::Query(query) => Op::Query(query),
            Construct::Submit => Op::Submit,
            Construct::Collect => Op::Collect,
            Construct::Stats => Op::Stats,
        };
        steps.push(self.step(op, at));
    }

    fn step(&mut self, op: Op, at: Context) -> Step {
        use Op::*;
        let mut step = self.leaf(op);
        if !matches!(
            op,
            Replace(_) | Work | Fail | Pop | Query(_) | Submit | Collect | Stats
        ) {
            step.body = self.body(at.inside(op));
        }
        step
    }

    /// Steps that each hold the next.
    fn nest(&mut self, ops: &[Op], at: Context) -> Step {
        if let [op] = *ops {
            return self.step(op, at);
        }
        let mut step = self.leaf(ops[0]);
        step.body.push(self.nest(&ops[1..], at.inside(ops[0])));
        step
    }

    fn body(&mut self, at: Context) -> Vec<Step> {
        let mut steps = Vec::new();
        let most = 5_u32.saturating_sub(at.depth / 2);
        for _ in 0..self.random.u32(most / 3..=most) {
            if self.has_room() {
                self.add(&mut steps, at);
            }
        }
        steps
    }

    fn leaf(&mut self, op: Op) -> Step {
        let (id, body) = (self.next_id, Vec::new());
        self.next_id += 1;
        Step { id, op, body }
    }

    fn pass(&mut self, is_render: bool, has_own_writes: bool) -> Pass {
        Pass {
            is_render,
            is_labelled: self.random.u8(..3) > 0,
            has_own_writes,
        }
    }
}
