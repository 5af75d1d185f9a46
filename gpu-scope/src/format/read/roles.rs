//! Tells from its category and its track what another tool's event stands for.
//!
//! The trace format has no notion of a GPU, so this is a guess from the habits of known tools. Each
//! guess that was used ends up in the trace's assumptions.

use std::collections::BTreeSet;

use super::{GpuEvents, tracks::TrackNames};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Cpu,
    /// A CPU event that may have a half on the GPU, with the same name.
    CpuHalf,
    Work,
    /// One kernel or copy. Those of a stream can overlap, but none is a part of another.
    Kernel,
    /// Work that is named after the CPU event that launched it.
    WorkHalf,
    /// Work on a track that repeats what the streams hold.
    RepeatedWork,
    /// A range around work on its own stream. The GPU may be idle for most of it.
    StreamAnnotation,
    /// The same, around work on any stream of its device.
    DeviceAnnotation,
    /// A wait that is drawn on a GPU's track.
    Sync,
}

impl Role {
    pub fn is_on_gpu(self) -> bool {
        !matches!(self, Self::Cpu | Self::CpuHalf)
    }

    pub fn is_work(self) -> bool {
        matches!(
            self,
            Self::Work | Self::Kernel | Self::WorkHalf | Self::RepeatedWork
        )
    }
}

/// PyTorch's profiler in its old and new spellings, ONNX Runtime, and exports from CUPTI and ROCm.
const WORK_CATEGORIES: [&str; 9] = [
    "kernel",
    "gpu_kernel",
    "concurrent_kernel",
    "kernel_dispatch",
    "memcpy",
    "gpu_memcpy",
    "memory_copy",
    "memset",
    "gpu_memset",
];

/// The tracks that TensorFlow 2 and JAX derive from a device's streams.
const ANNOTATION_TRACKS: [&str; 10] = [
    "steps",
    "xla modules",
    "xla ops",
    "xla traceme",
    "tensorflow ops",
    "tensorflow name scope",
    "framework ops",
    "framework name scope",
    "source code",
    "launch stats",
];

const OVERRIDE: &str = "--gpu-events overrides this";
const MAX_LISTED: usize = 6;

pub(super) struct Roles<'a> {
    choice: &'a GpuEvents,
    /// What gave the work away, for people.
    clues: BTreeSet<String>,
    has_annotations: bool,
    /// The texts of `GpuEvents::Matching` that have matched.
    matched: BTreeSet<&'a str>,
    /// The categories and track names that the user can choose from.
    seen: BTreeSet<String>,
}

impl<'a> Roles<'a> {
    pub fn new(choice: &'a GpuEvents) -> Self {
        Self {
            choice,
            clues: BTreeSet::new(),
            has_annotations: false,
            matched: BTreeSet::new(),
            seen: BTreeSet::new(),
        }
    }

    pub fn of(&mut self, category: &str, track: &TrackNames<'_>) -> Role {
        let (guessed, clue) = guess(category, track);
        let role = match self.chosen(category, track) {
            Some(true) if !guessed.is_on_gpu() => Role::Work,
            Some(true) if !guessed.is_work() && self.overrules(guessed, category, track) => {
                Role::WorkHalf
            }
            Some(false) if guessed.is_work() => Role::Cpu,
            // Choosing among the work does not turn the ranges around it into time on the CPU.
            Some(false) if guessed.is_on_gpu() && self.choice.is_none() => Role::Cpu,
            _ => guessed,
        };
        if role.is_work() {
            self.clues.insert(clue);
        }
        self.has_annotations |= role.is_on_gpu() && !role.is_work();
        role
    }

    /// Whether the user makes work of an annotation or a wait. Choosing its whole device or stream does
    /// not: the text has to be in the name that gave it away.
    fn overrules(&self, guessed: Role, category: &str, track: &TrackNames<'_>) -> bool {
        let GpuEvents::Matching(texts) = self.choice else {
            return true;
        };
        let name = match guessed {
            Role::DeviceAnnotation => track.thread.to_lowercase(),
            _ => category.to_lowercase(),
        };
        texts.iter().any(|text| name.contains(&text.to_lowercase()))
    }

    /// Whether the events of a file that has only wgpu-profiler's keys are GPU time.
    pub fn is_wgpu_profiler(&mut self, looks_like_it: bool) -> bool {
        let is_it = looks_like_it && matches!(self.choice, GpuEvents::Guess | GpuEvents::All);
        if is_it {
            self.clues
                .insert("events with just wgpu-profiler's keys".into());
        }
        is_it
    }

    /// Whether the user makes such events GPU time; `None` if that is left to the guess.
    fn chosen(&mut self, category: &str, track: &TrackNames<'_>) -> Option<bool> {
        let texts = match self.choice {
            GpuEvents::Guess => return None,
            GpuEvents::All => return Some(true),
            GpuEvents::Matching(texts) => texts,
        };
        let mut is_chosen = false;
        for name in [category, track.process, track.labels, track.thread] {
            let lower = name.to_lowercase();
            for text in texts {
                if lower.contains(&text.to_lowercase()) {
                    self.matched.insert(text);
                    is_chosen = true;
                }
            }
            if !name.is_empty() {
                self.seen.insert(format!("{name:?}"));
            }
        }
        Some(is_chosen)
    }

    /// What the user should know about how the events were read.
    pub fn assumptions(self, has_own_work: bool) -> Result<Vec<String>, String> {
        let mut assumptions = Vec::new();
        match self.choice {
            GpuEvents::Guess if self.clues.is_empty() && has_own_work => assumptions.push(format!(
                "No event from another tool is taken as GPU work; {OVERRIDE}"
            )),
            GpuEvents::Guess if self.clues.is_empty() => assumptions.push(format!(
                "No event is known to be GPU work, so none counts as such; {OVERRIDE}"
            )),
            GpuEvents::Guess => assumptions.push(format!(
                "Guessed to be GPU work: {}; {OVERRIDE}",
                listed(&self.clues)
            )),
            GpuEvents::Matching(texts) => {
                if let Some(text) = texts.iter().find(|t| !self.matched.contains(t.as_str())) {
                    return Err(format!(
                        "no event's category, process or thread contains {text:?}; there are {}",
                        listed(&self.seen)
                    ));
                }
            }
            GpuEvents::All => {}
        }
        if self.has_annotations {
            assumptions.push("Annotations and waits on GPU tracks are not counted as work".into());
        }
        Ok(assumptions)
    }
}

fn listed(all: &BTreeSet<String>) -> String {
    let first: Vec<_> = all.iter().take(MAX_LISTED).map(String::as_str).collect();
    match all.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// The role, and the clue that led to it.
fn guess(category: &str, track: &TrackNames<'_>) -> (Role, String) {
    let process = track.process.trim().to_lowercase();
    let thread = track.thread.trim().to_lowercase();
    // PyTorch labels the processes 0 to 15 as GPUs, even if one of them is the program itself.
    let is_stream = is_numbered(&thread, "stream")
        || (thread.starts_with("stream") && names_a_gpu(track.labels));
    match category.split(',').find_map(by_category) {
        Some(Role::CpuHalf) if is_stream => return (Role::StreamAnnotation, String::new()),
        Some(role) => return (role, format!("category {category:?}")),
        None => {}
    }

    let by_process = |role| (role, format!("process {:?}", track.process));
    // PyTorch's first profiler.
    match process.as_str() {
        "cuda functions" => return by_process(Role::WorkHalf),
        "cpu functions" => return by_process(Role::CpuHalf),
        _ => {}
    }
    // TensorFlow 1 has a process for each stream. Its `/job:…/gpu:0` is the CPU that launches work.
    if process.contains("gpu:") {
        if process.contains("/stream:all") || process.contains("/memcpy") {
            return by_process(Role::RepeatedWork);
        }
        if process.contains("/stream") {
            return by_process(Role::WorkHalf);
        }
        if process.contains("/sync") {
            return by_process(Role::Sync);
        }
        if process.contains("/job:") && process.ends_with("compute") {
            return by_process(Role::CpuHalf);
        }
    }
    let is_device = process.contains("/device:gpu:") && !process.ends_with("tensors");
    if is_device || names_a_gpu(track.process) {
        if ANNOTATION_TRACKS
            .iter()
            .any(|name| thread.starts_with(name))
        {
            return by_process(Role::DeviceAnnotation);
        }
        return by_process(Role::Work);
    }
    if is_stream || names_a_gpu(track.thread) {
        return (Role::Work, format!("thread {:?}", track.thread.trim()));
    }
    (Role::Cpu, String::new())
}

fn by_category(category: &str) -> Option<Role> {
    match category.trim().to_lowercase().as_str() {
        "gpu_user_annotation" => Some(Role::StreamAnnotation),
        "user_annotation" => Some(Role::CpuHalf),
        "cuda_sync" => Some(Role::Sync),
        "cpu_op" | "cuda_runtime" | "cuda_driver" | "operator" | "runtime" => Some(Role::Cpu),
        other => WORK_CATEGORIES.contains(&other).then_some(Role::Kernel),
    }
}

/// `GPU`, `GPU 0`, `/gpu:1`; but not Chrome's `Gpu` or `GPU Process`, which run on the CPU.
fn names_a_gpu(name: &str) -> bool {
    let name = name.trim().trim_start_matches('/');
    name == "GPU" || is_numbered(&name.to_lowercase(), "gpu")
}

/// Whether the name starts with the word and a number, as `stream #7(compute)` does.
fn is_numbered(name: &str, word: &str) -> bool {
    let rest = name.strip_prefix(word).unwrap_or_default();
    let number = rest.trim_start_matches([' ', ':', '#', '_']);
    number.starts_with(|c: char| c.is_ascii_digit())
}
