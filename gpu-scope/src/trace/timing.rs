//! Where a scope's GPU time came from, why it has none, and what was lost altogether.

use std::fmt;

/// Declares an enum whose variants each have a word for trace files and a sentence for people.
macro_rules! worded_enum {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $word:literal, $text:literal;)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`: ", $text, ".")] $variant,)*
        }

        impl $name {
            #[allow(dead_code, reason = "only the optional reader needs all the losses")]
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word that stands for this in a trace file.
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            /// What happened, for people.
            pub const fn explanation(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

worded_enum! {
    /// Where a scope's GPU time came from, or the reason that it has none.
    ///
    /// ```
    /// # let trace = gpu_scope::Trace::default();
    /// for scope in trace.scopes().filter(|scope| !scope.timing().has_time()) {
    ///     println!("no time for {}: {}", scope.name(), scope.timing().explanation());
    /// }
    /// ```
    Timing {
        Measured = "measured", "timed by its own pair of timestamps";
        Derived = "derived", "the time during which timed work inside it was running";
        LabelsOnly = "labels-only", "timers were switched off";
        BelowTimerDepth = "below-timer-depth", "nested deeper than the maximum depth for timers";
        Unsupported = "unsupported", "the device or queue cannot write timestamps there";
        NothingTimed = "nothing-timed", "a grouping scope with no timed work inside";
        Incomplete = "incomplete", "some of the work inside it could not be timed";
        NotSubmitted = "not-submitted", "its commands were dropped, or their submission failed";
        OutOfQueries = "out-of-queries", "every query set was in use";
        Invalid = "invalid-timestamps", "the driver gave a zero, reversed or impossible timestamp";
        Stale = "stale-timestamps", "its queries still held an earlier scope's timestamps";
        Unreadable = "unreadable", "its timestamps could not be read back";
        DeviceLost = "device-lost", "the device was lost or destroyed";
        Expired = "expired", "it was still unfinished when the limit on pending scopes was reached";
        Unclosed = "unclosed", "it was still open when its commands ended, or unfinished when its profiler did";
        OwnTimestamps = "own-timestamp-writes", "the pass has timestamp writes of its own";
        Multiview = "multiview", "it is inside a render pass that is, or may be, multiview";
        SecondariesOnly = "secondaries-only", "it is in a subpass that takes only secondary command buffers";
        SimultaneousUse = "simultaneous-use", "its command buffer may run several times at once";
        Suspended = "suspended-rendering", "it is, or may be, between a suspended render pass and its resumption";
        Bypassed = "bypassed", "its command buffer was made or submitted without the instrumented device";
        OtherDevice = "other-device", "its recorder does not belong to the profiler's device";
        CutOff = "cut-off", "the file ends before its time does";
        Unknown = "unknown", "the source of this trace gives no GPU time and no reason";
        Other = "other", "the file gives a reason that this release does not know";
        PassKeptOpen = "pass-kept-open", "a pass was, or may have been, open on its encoder as it began or ended";
        RecorderReplaced = "recorder-replaced", "its recorder was finished or replaced while it was open";
        RawEncoder = "raw-encoder", "its encoder is used through as_hal_mut, and so takes no commands from wgpu";
        OutOfReach = "out-of-reach", "the recorder that `on` names cannot be reached when the function ends";
        Tiled = "tiled", "it is inside a render pass on a GPU that runs those tile by tile";
    }
}

impl Timing {
    /// Whether the scope has a GPU time: it is [`Measured`](Self::Measured) or
    /// [`Derived`](Self::Derived).
    pub const fn has_time(self) -> bool {
        matches!(self, Self::Measured | Self::Derived)
    }
}

worded_enum! {
    /// Something that a trace counts because it could not keep it.
    Loss {
        TooDeep = "too-deep", "scopes nested past the depth limit";
        NotCollected = "not-collected", "scopes and marks dropped because nobody collected them in time";
        SinkBehind = "sink-behind", "scopes and marks dropped because the sinks fell behind";
        NameCut = "name-cut", "names cut at the length limit";
        Resubmitted = "resubmitted", "later runs of a command buffer, which the release that saved this trace did not time";
        Unfinished = "unfinished", "events that were cut off or never ended in the file";
        Other = "other", "things of a kind that this release does not know";
        Inconsistent = "inconsistent", "scopes dropped because of a fault in gpu-scope itself";
        LeftOut = "left-out", "scopes and marks made from within gpu-scope's own calls, or while their thread was ending";
        UntimedWork = "untimed-work", "stretches of work outside measured scopes that could not be timed, or not be kept";
    }
}

worded_enum! {
    /// Where a scope came from. All but annotations come only at [`Level::All`](crate::Level::All).
    Origin {
        Annotation = "annotation", "the program opened it through gpu-scope";
        Label = "label", "a debug group or a labelled pass of other code";
        Pipeline = "pipeline", "work in no label, named after its pipeline or its command";
        Housekeeping = "housekeeping", "commands that wgpu adds by itself";
        Other = "other", "the file gives an origin that this release does not know";
    }
}
