//! The values that options take, each with a message for a value of another type.

use crate::{Color, Scope, warn::warn_once};

/// The value of a `bytes` or an `items` option.
#[diagnostic::on_unimplemented(message = "`bytes` and `items` take an integer, not `{Self}`")]
pub trait Amount {
    fn bytes(self, scope: Scope) -> Scope;

    fn items(self, scope: Scope) -> Scope;
}

#[diagnostic::do_not_recommend]
impl<T: TryInto<u64>> Amount for T {
    #[inline]
    fn bytes(self, scope: Scope) -> Scope {
        scope.bytes(self)
    }

    #[inline]
    fn items(self, scope: Scope) -> Scope {
        scope.items(self)
    }
}

/// The value of a `color` option.
#[diagnostic::on_unimplemented(
    message = "`color` takes \"#rrggbb\" or a `gpu_scope::Color`, not `{Self}`"
)]
pub trait ColorOption {
    fn apply(&self, scope: Scope) -> Scope;
}

#[diagnostic::do_not_recommend]
impl ColorOption for Color {
    #[inline]
    fn apply(&self, scope: Scope) -> Scope {
        scope.color(*self)
    }
}

#[diagnostic::do_not_recommend]
impl ColorOption for str {
    fn apply(&self, scope: Scope) -> Scope {
        let Ok(color) = self.parse() else {
            warn_once!("the colour {self:?} is ignored, because it is not of the form \"#rrggbb\"");
            return scope;
        };
        scope.color(color)
    }
}

#[diagnostic::do_not_recommend]
impl ColorOption for String {
    fn apply(&self, scope: Scope) -> Scope {
        self.as_str().apply(scope)
    }
}

#[diagnostic::do_not_recommend]
impl<T: ColorOption + ?Sized> ColorOption for &T {
    #[inline]
    fn apply(&self, scope: Scope) -> Scope {
        T::apply(self, scope)
    }
}
