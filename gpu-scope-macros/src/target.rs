//! Deciding what a function's scope is recorded on.

use syn::{Block, Error, Expr, Result, Signature, parse_quote};

use crate::{
    args::Args,
    borrows::{self, never_returns},
    parameters::{Api, Nature, Parameter, Passing},
    usage,
    words::{Words, is_among},
};

pub(crate) struct Function<'a> {
    pub signature: &'a Signature,
    pub parameters: &'a [Parameter],
    pub body: &'a Block,
    pub words: Words,
    /// The body has to stay out of a closure, and can leave early.
    pub cannot_be_wrapped: bool,
}

/// Where the options were written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    Function,
    /// The options have to suit every method, so a method that they do not fit is a grouping scope.
    ImplBlock,
}

pub(crate) enum Target<'a> {
    /// The one candidate that proves to be a recorder. With none or several, a grouping scope.
    Among(Vec<Candidate<'a>>),
    On(Box<On<'a>>),
}

pub(crate) enum Candidate<'a> {
    /// The name is bound again, to a reborrow through the guard.
    Lent(&'a Parameter, Need),
    /// Only a command buffer will do.
    Handle(&'a Parameter),
    /// A command buffer or a queue will do.
    NamedHandle(Box<Expr>),
}

/// A recorder that is evaluated before the body and after it.
pub(crate) struct On<'a> {
    pub recorder: Expr,
    /// The parameter through which the recorder is reached.
    pub owner: Option<&'a Parameter>,
    pub need: Need,
}

/// Whether a value that is no recorder is an error, or makes the scope a grouping one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    Required,
    Maybe,
}

const GROUP: Target<'_> = Target::Among(Vec::new());

pub(crate) fn choose<'a>(
    function: &Function<'a>,
    args: &Args,
    placement: Placement,
) -> Result<Target<'a>> {
    let output = &function.signature.output;
    let words = &function.words;
    if args.group.is_some() || usage::pass_may_outlive(output, function.body, words) {
        return Ok(GROUP);
    }
    let all = function.parameters.iter();
    let evident: Vec<_> = all.clone().filter(|it| is_lent_recorder(it)).collect();
    if let Some(on) = &args.on
        && (placement == Placement::Function || evident.is_empty())
        && let Some(target) = named(function, on, placement)
    {
        return Ok(target);
    }
    let candidate = |parameter| candidate(function, parameter);
    Ok(match evident[..] {
        [] => owned(function).unwrap_or_else(|| Target::Among(all.filter_map(candidate).collect())),
        [only] => Target::Among(candidate(only).into_iter().collect()),
        _ if placement == Placement::ImplBlock => GROUP,
        [first, second, ..] => {
            let message = format!(
                "this is a second recorder; choose one, as in `on = {}`, or write `group` for neither",
                first.name
            );
            return Err(Error::new(second.name.span(), message));
        }
    })
}

/// Whether the parameter is plainly a recorder that the caller keeps: a Vulkan handle, or a wgpu
/// recorder that is not passed by value.
fn is_lent_recorder(parameter: &Parameter) -> bool {
    (parameter.api()).is_some_and(|api| api == Api::Vulkan || parameter.passing != Passing::Owned)
}

fn candidate<'a>(function: &Function<'a>, parameter: &'a Parameter) -> Option<Candidate<'a>> {
    let words = &function.words;
    let name = parameter.name.to_string();
    let ends = match parameter.nature {
        Nature::NoRecorder => return None,
        Nature::Evident(..) => usage::is_replaced(words, &name),
        _ => usage::may_finish_within(words, &name, &[]),
    };
    let lent = Candidate::Lent(parameter, Need::Maybe);
    match parameter.passing {
        _ if ends => None,
        Passing::Shared | Passing::Owned if parameter.api() == Some(Api::Vulkan) => Some(lent),
        // Looking at a parameter that is never read would hide the `unused_variables` warning.
        Passing::Shared | Passing::Owned => (!parameter.is_mut && usage::is_read(words, &name))
            .then_some(Candidate::Handle(parameter)),
        // The parameter may be a guard, whose time of drop matters.
        Passing::Unknown if !words.is_used(&name) && !name.contains("enc") => None,
        _ => (!borrows::may_outlive(function, parameter)).then_some(lent),
    }
}

/// A recorder that is passed by value, and is still there when the body ends.
fn owned<'a>(function: &Function<'a>) -> Option<Target<'a>> {
    let is_owned = |parameter: &&Parameter| {
        parameter.passing == Passing::Owned
            && matches!(parameter.nature, Nature::Evident(..) | Nature::Bounded)
    };
    let owned: Vec<_> = function.parameters.iter().filter(is_owned).collect();
    let [parameter] = owned[..] else { return None };
    let name = &parameter.name;
    let is_free = parameter.is_mut
        && usage::is_read(&function.words, &name.to_string())
        && usage::is_never_moved(&function.words, &name.to_string())
        && !usage::is_replaced(&function.words, &name.to_string())
        && can_wrap(function);
    is_free.then(|| {
        Target::On(Box::new(On {
            recorder: parse_quote!(#name),
            owner: Some(parameter),
            need: Need::Maybe,
        }))
    })
}

/// `None` where an `impl` block's `on` does not apply to this method.
fn named<'a>(function: &Function<'a>, on: &Expr, placement: Placement) -> Option<Target<'a>> {
    let words = Words::of(on);
    let is_variable = |text: &str| text.starts_with(char::is_lowercase) || text.starts_with('_');
    let variable = words.iter().find(|word| {
        is_variable(word.text())
            && !is_among(word.text(), "mut unsafe")
            && !matches!(word.at(-1), "." | "::")
            && !matches!(word.at(1), "(" | "::" | "!")
    });
    let name = variable.map_or("", |word| word.text());
    let owner = function.parameters.iter().find(|it| it.name == name);
    let is_bare = words
        .iter()
        .all(|word| word.text() == name || is_among(word.text(), "& mut *"));

    // A Vulkan handle is not evaluated again after the body, so it works where other recorders
    // fail.
    let as_handle = || {
        if words.has("(") {
            GROUP
        } else {
            Target::Among(vec![Candidate::NamedHandle(Box::new(on.clone()))])
        }
    };
    if placement == Placement::ImplBlock && variable.is_some() {
        let owner = owner?;
        let locks = (words.iter()).any(|word| is_among(word.text(), "lock borrow_mut write"));
        let is_mutable = owner.passing == Passing::Mutable || owner.is_mut;
        if !is_mutable && !locks {
            return Some(as_handle());
        }
    }

    let body = &function.words;
    let fields = words
        .iter()
        .filter(|it| it.at(-1) == "." && it.at(1) != "(");
    let fields: Vec<_> = fields.map(|word| word.text()).collect();
    let ends = match owner.and_then(Parameter::api) {
        Some(_) => usage::is_replaced(body, name),
        None => usage::may_finish_within(body, name, &fields),
    };
    if ends {
        return Some(as_handle());
    }
    if let Some(owner) = owner {
        let is_lost = match owner.passing {
            Passing::Owned if is_bare => !usage::is_never_moved(body, name),
            Passing::Owned => !usage::keeps_its_fields(body, name),
            // A result that borrows from the owner may hold the lock.
            _ => borrows::may_outlive(function, owner),
        };
        let can_lend = matches!(
            owner.passing,
            Passing::Mutable | Passing::Optional | Passing::Unknown
        );
        if is_lost || name == "self" && usage::is_captured_by_move(function.body, name) {
            return Some(as_handle());
        } else if is_bare && can_lend && name != "self" {
            return Some(Target::Among(vec![Candidate::Lent(owner, Need::Required)]));
        }
    }
    if !can_wrap(function) {
        return Some(as_handle());
    }
    Some(Target::On(Box::new(On {
        recorder: on.clone(),
        owner,
        need: Need::Required,
    })))
}

fn can_wrap(function: &Function<'_>) -> bool {
    !function.cannot_be_wrapped && !never_returns(&function.signature.output)
}
