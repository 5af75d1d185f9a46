//! The things that scopes are recorded on.

use std::{any::Any, sync::Weak};

use crate::{Color, Scope, Timing, current::Opened, profiler::run::Token};

/// Something that scopes can be recorded on: wgpu's encoders and passes, `vk::CommandBuffer`,
/// `vk::Queue`, and your own wrappers around them.
///
/// A wrapper that is `DerefMut` to a recorder works with the macros as it is. Any other implements
/// this trait:
///
/// ```
/// # #[cfg(feature = "wgpu-30")] mod example {
/// # use wgpu_30 as wgpu;
/// struct Commands {
///     encoder: wgpu::CommandEncoder,
/// }
///
/// impl gpu_scope::Recorder for Commands {
///     type Raw = wgpu::CommandEncoder;
///
///     fn raw_recorder(&mut self) -> &mut wgpu::CommandEncoder {
///         &mut self.encoder
///     }
/// }
///
/// #[gpu_scope::gpu_scope]
/// fn blur(commands: &mut Commands) {}
/// # }
/// ```
#[diagnostic::on_unimplemented(
    message = "gpu-scope cannot record on `{Self}`",
    label = "not an encoder, a pass or a command buffer that gpu-scope knows",
    note = "for a wgpu or ash type, enable gpu-scope's feature for its version: `wgpu-27`, `wgpu-28`, `wgpu-29`, `wgpu-30`, `wgpu-31` or `ash`",
    note = "for a type of your own, implement `gpu_scope::Recorder`"
)]
pub trait Recorder {
    /// The graphics API's own type.
    type Raw: RawRecorder;

    /// The encoder, pass or command buffer. It has to be the same one for as long as a scope is open.
    fn raw_recorder(&mut self) -> &mut Self::Raw;
}

#[diagnostic::do_not_recommend]
impl<R: Recorder + ?Sized> Recorder for &mut R {
    type Raw = R::Raw;

    fn raw_recorder(&mut self) -> &mut R::Raw {
        (**self).raw_recorder()
    }
}

/// A graphics API's own encoder, pass, command buffer or queue. Only this crate implements it.
#[diagnostic::on_unimplemented(
    message = "gpu-scope cannot record on `{Self}`",
    note = "for a wgpu or ash type, enable gpu-scope's feature for its version: `wgpu-27`, `wgpu-28`, `wgpu-29`, `wgpu-30`, `wgpu-31` or `ash`"
)]
pub trait RawRecorder: Sealed {}

/// Not generic, so that all the work is compiled once, in this crate.
pub trait Sealed {
    #[doc(hidden)]
    fn open_scope(&mut self, scope: &mut Scope, opened: &mut Opened);

    #[doc(hidden)]
    fn close_scope(&mut self, opened: &mut Opened);

    #[doc(hidden)]
    fn insert_marker(&mut self, scope: &mut Scope);

    /// Notes that a pass is about to begin on this.
    #[doc(hidden)]
    fn expect_pass(&self) {}

    /// Notes that this is the pass that has just begun.
    #[doc(hidden)]
    fn begin_pass(&mut self) {
        crate::current::pass::abandon();
    }
}

/// Implements the recorder traits for an API's type, given how to make its `Commands`.
macro_rules! raw_recorder {
    ($type:ty, |$this:ident| $commands:expr $(, $($extra:item)*)?) => {
        #[diagnostic::do_not_recommend]
        impl $crate::Recorder for $type {
            type Raw = Self;

            #[inline]
            fn raw_recorder(&mut self) -> &mut Self {
                self
            }
        }

        impl $crate::RawRecorder for $type {}

        impl $crate::recorder::Sealed for $type {
            fn open_scope(&mut self, scope: &mut $crate::Scope, opened: &mut $crate::current::Opened) {
                let $this = self;
                $crate::current::open($commands, scope, opened);
            }

            fn close_scope(&mut self, opened: &mut $crate::current::Opened) {
                let $this = self;
                $crate::current::close($commands, opened);
            }

            fn insert_marker(&mut self, scope: &mut $crate::Scope) {
                let $this = self;
                $crate::current::mark($commands, scope);
            }

            $($($extra)*)?
        }
    };
}

pub(crate) use raw_recorder;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// No recorder: a grouping scope.
    #[default]
    Group,
    /// A wgpu encoder or a primary command buffer.
    Encoder,
    /// A pass or a secondary command buffer, which runs within an encoder that it cannot name.
    Pass,
    /// A grouping scope with a queue label.
    Queue,
}

impl Kind {
    #[inline]
    pub fn records_work(self) -> bool {
        matches!(self, Self::Encoder | Self::Pass)
    }
}

/// Tells a recorder from all others that exist at the same time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub kind: Kind,
    pub key: u64,
}

impl Place {
    pub const GROUP: Self = Self {
        kind: Kind::Group,
        key: 0,
    };
}

/// Keeps a recorder's key from being given to another recorder.
pub(crate) type KeyPin = Option<Weak<dyn Any>>;

/// How labels have to be written for a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LabelStyle {
    /// Colours travel inside the text, to our hook.
    pub tagged: bool,
    pub nesting: Nesting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nesting {
    Plain,
    /// wgpu's OpenGL back end wraps each stretch of encoder commands in a group of its own. At the
    /// end of a stretch it thus pops our innermost group, and at the start of the next pushes its
    /// own in that place. An empty group on top of ours takes that part.
    Padded,
    /// This recorder gets no labels; they are opened again inside its passes.
    InPassesOnly,
}

impl LabelStyle {
    pub const PLAIN: Self = Self {
        tagged: false,
        nesting: Nesting::Plain,
    };
}

/// A recorder, as the core drives it.
pub(crate) trait Commands {
    /// The type of the driver that can time it.
    type Driver: Any;

    fn place(&self) -> Place;

    fn pin_key(&self) -> KeyPin {
        None
    }

    /// False if the recorder is known to be another device's.
    fn belongs_to(&self, _driver: &Self::Driver) -> bool {
        true
    }

    fn label_style(&self, driver: Option<&Self::Driver>) -> LabelStyle;

    /// `name` has no NUL. It may be used as scratch space, and is left as it was.
    fn push_label(&mut self, name: &mut String, color: Color, style: LabelStyle);

    fn pop_label(&mut self);

    fn insert_label(&mut self, name: &mut String, color: Color, style: LabelStyle);

    /// The slots that one timestamp takes here, or why none can be written. `multiview` is what is
    /// known of the pass.
    fn timestamp_slots(
        &self,
        driver: &Self::Driver,
        multiview: Option<bool>,
    ) -> Result<u32, Timing>;

    fn write_timestamp(&mut self, driver: &Self::Driver, slot: u32);

    /// Opens a label that writes this slot's timestamp, and at its end the next slot's. False, with
    /// nothing done, if labels cannot do that here.
    fn push_timed_label(&mut self, _: &Self::Driver, _: &mut String, _: Color, _slot: u32) -> bool {
        false
    }

    /// Why a scope's second timestamp cannot be written here any more, or why a recorder has to
    /// pass for a group.
    fn obstacle(&self) -> Option<Timing> {
        None
    }

    fn begin_statistics(&mut self, _driver: &Self::Driver, _slot: u32) {}

    fn end_statistics(&mut self) {}

    /// Ties the token to the fate of these commands.
    fn watch(&mut self, token: Token);
}
