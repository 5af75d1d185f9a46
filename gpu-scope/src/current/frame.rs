//! Open scopes, and the rules that give a new one its parent, colour and labels.

use std::{num::NonZeroU64, sync::Arc};

use super::reel::Spot;
use crate::{
    Color,
    capture::Capture,
    color::scheme,
    profiler::{DEFAULT_MAX_NAME_LEN, Shared},
    recorder::{Commands, Kind, LabelStyle, Place},
    scope::Name,
    trace::Loss,
    warn::warn_once,
};

/// What a scope passes on to those inside it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Lineage {
    /// The scope itself; zero above the roots.
    pub id: u64,
    /// Zero for none.
    pub profiler: u64,
    /// The depth of its children.
    pub below: u32,
    pub category: Option<&'static str>,
    /// It or its nearest ancestor that derives its time, and so needs the times of what is inside.
    /// Zero for none.
    pub heir: u64,
    /// The key of its path.
    pub path: u64,
    /// It is within a debugger capture.
    pub captured: bool,
}

impl Lineage {
    /// Its id and path as a parent. One in another profiler is in another trace, so it counts as none.
    #[inline]
    pub fn parent_in(&self, profiler: u64) -> (Option<NonZeroU64>, u64) {
        match self.profiler == profiler {
            true => (NonZeroU64::new(self.id), self.path),
            false => (None, 0),
        }
    }

    #[inline]
    pub fn child_color(&self, category: Option<&'static str>, profiler: Option<&Shared>) -> Color {
        color_at(self.below, category, profiler)
    }
}

pub(super) fn color_at(
    depth: u32,
    category: Option<&'static str>,
    profiler: Option<&Shared>,
) -> Color {
    let palette = profiler.map_or(&[][..], |profiler| &profiler.config.palette);
    match category {
        Some(category) => scheme::by_category(category, depth),
        None if palette.is_empty() => scheme::by_depth(depth),
        None => palette[depth as usize % palette.len()],
    }
}

#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub parent: u64,
    pub lineage: Lineage,
    pub sequence: u64,
    pub place: Place,
    /// The key of the encoder that it belongs to; a pass's own, where that is unknown.
    pub encoder: u64,
    pub name: Name,
    pub color: Color,
    /// Its label is open on its recorder.
    pub labelled: bool,
    /// It, or a scope around it on the same encoder, is measured.
    pub covers: bool,
    /// Its profiler was named explicitly.
    pub names_profiler: bool,
    /// It stands in for a scope that is open on another thread or task.
    pub is_copy: bool,
    pub run: Option<NonZeroU64>,
    pub end_slot: Option<u32>,
    pub capture: Option<Arc<Capture>>,
    pub taped: Option<Spot>,
}

impl Frame {
    #[inline]
    pub fn has_recorder(&self) -> bool {
        self.place.kind.records_work()
    }

    /// Opens its label again, on another recorder.
    #[inline(never)]
    pub fn push_label(
        &mut self,
        commands: &mut impl Commands,
        style: LabelStyle,
        spare_names: &mut Vec<String>,
    ) {
        let mut name = std::mem::replace(&mut self.name, Name::Fixed("")).into_buffer(spare_names);
        commands.push_label(&mut name, self.color, style);
        self.name = Name::Formatted(name);
    }
}

/// Where a new scope stands among the open ones, as indices into the stack.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Kin {
    pub parent: Option<usize>,
    /// The innermost scope on the same encoder.
    pub host: Option<usize>,
    pub encoder: u64,
    /// A scope is open on this very recorder.
    pub nested: bool,
}

/// The parent is the innermost open scope; but if this encoder has a scope open, those of other
/// encoders are skipped. `encoder` is what is known of a pass.
#[inline]
pub(super) fn kin(stack: &[Frame], place: Place, encoder: Option<u64>) -> Kin {
    let top = stack.len().checked_sub(1);
    if !place.kind.records_work() {
        return Kin {
            parent: top,
            ..Kin::default()
        };
    }
    if let Some(frame) = stack.last().filter(|frame| frame.place == place) {
        return Kin {
            parent: top,
            host: top,
            encoder: frame.encoder,
            nested: true,
        };
    }
    let same = stack.iter().rfind(|frame| frame.place == place);
    // A pass that says nothing of its encoder is taken to be on the innermost one.
    let innermost = || {
        let frame = stack.iter().rfind(|frame| frame.has_recorder())?;
        (place.kind == Kind::Pass && frame.place.kind == Kind::Encoder).then_some(frame.encoder)
    };
    let encoder = encoder
        .or(same.map(|frame| frame.encoder))
        .or_else(innermost)
        .unwrap_or(place.key);
    let host = stack
        .iter()
        .rposition(|frame| frame.has_recorder() && frame.encoder == encoder);
    let parent = match host {
        Some(_) => stack
            .iter()
            .rposition(|frame| !frame.has_recorder() || frame.encoder == encoder),
        None => top,
    };
    Kin {
        parent,
        host,
        encoder,
        nested: same.is_some(),
    }
}

/// Finds the ancestors whose labels a debugger would not show around a new label, innermost first.
/// Those opened before `since` are shown already.
#[inline]
pub(super) fn unseen_ancestors(stack: &[Frame], kin: Kin, since: u64, found: &mut Vec<usize>) {
    found.clear();
    let mut next = kin.parent;
    while let Some(index) = next {
        let frame = &stack[index];
        let encloses = frame.place.kind == Kind::Queue || frame.encoder == kin.encoder;
        if frame.labelled && encloses || frame.sequence < since {
            return;
        }
        found.push(index);
        next = stack[..index]
            .iter()
            .rposition(|above| above.lineage.id == frame.parent);
    }
}

/// Makes a name fit for every label API and within the limit.
#[inline]
pub(super) fn tidy_name(name: &mut String, profiler: Option<&Shared>) {
    let limit = profiler.map_or(DEFAULT_MAX_NAME_LEN, |profiler| {
        profiler.config.max_name_len
    });
    if name.len() > limit || name.as_bytes().contains(&0) {
        mend_name(name, limit, profiler);
    }
}

#[cold]
fn mend_name(name: &mut String, limit: usize, profiler: Option<&Shared>) {
    // Vulkan would end the label at a NUL.
    *name = name.replace('\0', "\u{FFFD}");
    if name.len() > limit {
        warn_once!("names are cut at {limit} bytes; see Config::max_name_len");
        profiler.inspect(|profiler| profiler.inbox.count(Loss::NameCut));
        name.truncate(
            (0..=limit)
                .rfind(|&at| name.is_char_boundary(at))
                .unwrap_or(0),
        );
        name.shrink_to_fit();
    }
}
