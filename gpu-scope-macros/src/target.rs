//! Deciding what a function's scope is recorded on.

use proc_macro2::{Span, TokenTree};
use quote::ToTokens;
use syn::{
    Attribute, Block, Error, Expr, FnArg, Ident, Lifetime, Pat, PatIdent, PatType, Result,
    Signature, Type, parse_quote,
    spanned::Spanned,
    visit_mut::{self, VisitMut},
};

use crate::{
    args::Args,
    borrows::{self, flatten, is_punct, is_word, mentions},
};

const WGPU_RECORDERS: [&str; 3] = ["CommandEncoder", "ComputePass", "RenderPass"];
/// Passing these through generic code would hide lints such as `ptr_arg`, and gain nothing.
const NEVER_RECORDERS: [&str; 27] = [
    "bool",
    "char",
    "str",
    "u8",
    "u16",
    "u32",
    "u64",
    "u128",
    "usize",
    "i8",
    "i16",
    "i32",
    "i64",
    "i128",
    "isize",
    "f32",
    "f64",
    "Vec",
    "VecDeque",
    "String",
    "PathBuf",
    "Cow",
    "Option",
    "HashMap",
    "HashSet",
    "BTreeMap",
    "Formatter",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    Function,
    /// The attribute has to suit every method, so what does not fit one makes it a grouping scope.
    ImplBlock,
}

pub(crate) enum Target {
    /// The one candidate that proves to be a recorder. With none or several, a grouping scope.
    Among(Vec<Candidate>),
    /// Evaluated before the body and after it.
    On(Box<Expr>),
}

pub(crate) struct Candidate {
    pub value: Expr,
    pub access: Access,
    /// Its type is named like one of an API's recorders, so a missing feature is an error.
    pub api: Option<(Api, Span)>,
}

pub(crate) enum Access {
    /// The name is bound again, to a reborrow through the guard.
    Rebind {
        binding: Box<PatIdent>,
        attributes: Vec<Attribute>,
        required: bool,
    },
    /// Only a command buffer will do.
    Handle,
    /// A command buffer or a queue will do.
    NamedHandle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Api {
    Wgpu,
    Vulkan,
}

const GROUP: Target = Target::Among(Vec::new());

/// Also moves `mut` off the parameters that are bound again, and names recorders that are `_`.
pub(crate) fn choose(
    signature: &mut Signature,
    body: &Block,
    args: &Args,
    placement: Placement,
) -> Result<Target> {
    if args.group.is_some() || borrows::pass_may_outlive(signature, body) {
        return Ok(GROUP);
    }
    let evident: Vec<&PatType> = parameters(signature)
        .filter(|parameter| is_evident(parameter))
        .collect();
    if let Some(on) = args
        .on
        .as_ref()
        .filter(|_| placement == Placement::Function || evident.is_empty())
        && let Some(target) = named(signature, body, on, placement)
    {
        return Ok(target);
    }
    let evident: Vec<&PatType> = parameters(signature)
        .filter(|parameter| is_evident(parameter))
        .collect();
    if let ([first, second, ..], Placement::Function) = (&evident[..], placement) {
        let first = first.pat.to_token_stream().to_string().replace("mut ", "");
        let message = format!(
            "this is a second recorder; choose one, as in `on = {first}`, or write `group` for neither"
        );
        return Err(Error::new_spanned(&second.pat, message));
    }
    if evident.is_empty()
        && let Some(owned) = owned_recorder(signature, body)
    {
        return Ok(Target::On(parse_quote!(#owned)));
    }
    let original = signature.clone();
    let parameters =
        signature
            .inputs
            .iter_mut()
            .enumerate()
            .filter_map(|(index, input)| match input {
                FnArg::Typed(parameter) => Some((index, parameter)),
                FnArg::Receiver(_) => None,
            });
    Ok(Target::Among(
        parameters
            .flat_map(|(index, parameter)| candidates(parameter, index, &original, body))
            .collect(),
    ))
}

/// `None` where an `impl` block's `on` does not apply to this method.
fn named(
    signature: &mut Signature,
    body: &Block,
    on: &Expr,
    placement: Placement,
) -> Option<Target> {
    let tokens = flatten(on);
    let root = tokens.iter().find_map(|token| match token {
        TokenTree::Ident(name) if name != "mut" => Some(name.clone()),
        _ => None,
    });
    let Some(root) = root else {
        return Some(Target::On(Box::new(on.clone())));
    };
    let input = signature.inputs.iter().position(|input| match input {
        FnArg::Receiver(_) => root == "self",
        FnArg::Typed(parameter) => bindings(&parameter.pat)
            .iter()
            .any(|binding| binding.ident == root),
    });
    let declared = input.map(|index| match &signature.inputs[index] {
        FnArg::Receiver(receiver) => flatten(receiver),
        FnArg::Typed(parameter) => flatten(&parameter.ty),
    });
    let declared = declared.unwrap_or_default();
    let reference = declared.iter().position(|token| is_punct(token, '&'));
    let lifetime = reference.and_then(|at| match declared.get(at + 1..at + 3)? {
        [tick, TokenTree::Ident(name)] if is_punct(tick, '\'') => {
            Some(Lifetime::new(&format!("'{name}"), name.span()))
        }
        _ => None,
    });
    let is_mutable = reference.is_some_and(|at| {
        declared[at..]
            .iter()
            .take(4)
            .any(|token| is_word(token, "mut"))
    });

    let has_call = tokens
        .iter()
        .any(|token| matches!(token, TokenTree::Group(_)));
    let as_handle = || match has_call {
        true => GROUP,
        false => Target::Among(vec![Candidate {
            value: on.clone(),
            access: Access::NamedHandle,
            api: None,
        }]),
    };
    if placement == Placement::ImplBlock && !is_mutable {
        let locks = ["lock", "borrow_mut", "write"]
            .iter()
            .any(|method| mentions(on, method));
        if input.is_none() && root == "self" {
            return None;
        } else if input.is_some() && !(locks && reference.is_some()) {
            return Some(as_handle());
        }
    }
    // A body that finishes its encoder leaves none to end the label on.
    let finishes = flatten(body)
        .windows(2)
        .any(|pair| is_punct(&pair[0], '.') && is_word(&pair[1], "finish"));
    let outlives =
        is_mutable && borrows::borrow_may_outlive(signature, body, &root, lifetime.as_ref());
    if outlives || finishes && !is_bare(on) {
        return Some(as_handle());
    }
    if let (Some(index), true) = (input, is_bare(on) && is_mutable)
        && let FnArg::Typed(parameter) = &mut signature.inputs[index]
    {
        let candidate = rebind(&mut parameter.pat, &parameter.attrs, &root, true);
        return Some(Target::Among(vec![candidate]));
    }
    Some(if borrows::never_returns(signature) {
        as_handle()
    } else {
        Target::On(Box::new(on.clone()))
    })
}

fn candidates(
    parameter: &mut PatType,
    index: usize,
    signature: &Signature,
    body: &Block,
) -> Vec<Candidate> {
    let (is_mutable, lifetime, name) = shape(&parameter.ty);
    let api = evident_api(&parameter.ty).map(|api| (api, parameter.ty.span()));
    if parameter
        .attrs
        .iter()
        .any(|attribute| attribute.path().is_ident("cfg"))
    {
        return Vec::new();
    }
    if matches!(*parameter.pat, Pat::Wild(_)) && api.is_some() {
        let name = Ident::new(&format!("_recorder_{index}"), Span::mixed_site());
        *parameter.pat = parse_quote!(#name);
    }
    let is_plain = matches!(&*parameter.pat, Pat::Ident(binding) if binding.by_ref.is_none());
    let may_record = match &name {
        Some(name) => !NEVER_RECORDERS.iter().any(|never| name == never),
        None => {
            !is_plain
                || matches!(
                    pointee(&parameter.ty),
                    Type::ImplTrait(_) | Type::TraitObject(_)
                )
        }
    };

    let mut found = Vec::new();
    for binding in bindings(&parameter.pat).into_iter().filter(|_| may_record) {
        let name = &binding.ident;
        let lifetime = lifetime
            .clone()
            .or_else(|| first_lifetime(&parameter.ty).filter(|_| !is_plain && !is_mutable));
        if is_plain && !is_mutable {
            // Looking at an unused parameter would hide the warning about it.
            if mentions(body, name) || api.is_some() {
                found.push(Candidate {
                    value: parse_quote!(#name),
                    access: Access::Handle,
                    api,
                });
            }
        } else if !borrows::borrow_may_outlive(signature, body, name, lifetime.as_ref()) {
            found.push(Candidate {
                api,
                ..rebind(&mut parameter.pat, &parameter.attrs, name, false)
            });
        }
    }
    found
}

fn rebind(pattern: &mut Pat, attributes: &[Attribute], name: &Ident, required: bool) -> Candidate {
    let mut binding: PatIdent = PatIdent {
        attrs: Vec::new(),
        by_ref: None,
        mutability: None,
        ident: name.clone(),
        subpat: None,
    };
    for_each_binding(pattern, |original| {
        if original.ident == *name {
            binding.ident = original.ident.clone();
            binding.mutability = original.mutability.take_if(|_| original.by_ref.is_none());
        }
    });
    let name = &binding.ident;
    let value = parse_quote!(#name);
    Candidate {
        value,
        access: Access::Rebind {
            binding: Box::new(binding),
            attributes: attributes.to_vec(),
            required,
        },
        api: None,
    }
}

/// A wgpu recorder that is passed by value, and is still there when the body ends.
fn owned_recorder(signature: &Signature, body: &Block) -> Option<Ident> {
    let is_owned = |parameter: &&PatType| {
        let Type::Path(path) = unwrapped(&parameter.ty) else {
            return false;
        };
        let Some(last) = path.path.segments.last() else {
            return false;
        };
        let is_wgpus = path.path.segments.len() > 1
            && path.path.segments[0].ident.to_string().starts_with("wgpu");
        is_wgpus && WGPU_RECORDERS.iter().any(|recorder| last.ident == recorder)
    };
    let [parameter] = parameters(signature).filter(is_owned).collect::<Vec<_>>()[..] else {
        return None;
    };
    let Pat::Ident(binding) = &*parameter.pat else {
        return None;
    };
    let stays =
        borrows::is_never_moved(&body.stmts, &binding.ident) && mentions(body, &binding.ident);
    (binding.mutability.is_some() && stays && !borrows::never_returns(signature))
        .then(|| binding.ident.clone())
}

fn parameters(signature: &Signature) -> impl Iterator<Item = &PatType> {
    signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(parameter) => Some(parameter),
        FnArg::Receiver(_) => None,
    })
}

fn is_evident(parameter: &PatType) -> bool {
    evident_api(&parameter.ty).is_some()
}

fn evident_api(ty: &Type) -> Option<Api> {
    let Type::Path(path) = pointee(ty) else {
        return None;
    };
    let mut names = path
        .path
        .segments
        .iter()
        .rev()
        .map(|segment| &segment.ident);
    match (names.next()?, names.next()) {
        (name, Some(module)) if module == "vk" => (name == "CommandBuffer").then_some(Api::Vulkan),
        (name, _) => (shape(ty).0 && WGPU_RECORDERS.iter().any(|recorder| name == recorder))
            .then_some(Api::Wgpu),
    }
}

/// Whether it is `&mut`, with which lifetime, and the name of what it points to or is.
fn shape(ty: &Type) -> (bool, Option<Lifetime>, Option<Ident>) {
    let name = match pointee(ty) {
        Type::Path(path) => path
            .path
            .segments
            .last()
            .map(|segment| segment.ident.clone()),
        _ => None,
    };
    match unwrapped(ty) {
        Type::Reference(reference) => (
            reference.mutability.is_some(),
            reference.lifetime.clone(),
            name,
        ),
        _ => (false, None, name),
    }
}

fn pointee(ty: &Type) -> &Type {
    match unwrapped(ty) {
        Type::Reference(reference) => unwrapped(&reference.elem),
        ty => ty,
    }
}

fn unwrapped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => unwrapped(&group.elem),
        Type::Paren(paren) => unwrapped(&paren.elem),
        ty => ty,
    }
}

fn first_lifetime(ty: &Type) -> Option<Lifetime> {
    flatten(ty).windows(2).find_map(|pair| match pair {
        [tick, TokenTree::Ident(name)] if is_punct(tick, '\'') => {
            Some(Lifetime::new(&format!("'{name}"), name.span()))
        }
        _ => None,
    })
}

fn is_bare(value: &Expr) -> bool {
    matches!(value, Expr::Path(path) if path.path.get_ident().is_some())
}

pub(crate) fn bindings(pattern: &Pat) -> Vec<PatIdent> {
    let mut found = Vec::new();
    for_each_binding(&mut pattern.clone(), |binding| found.push(binding.clone()));
    found
}

fn for_each_binding(pattern: &mut Pat, visit: impl FnMut(&mut PatIdent)) {
    struct Bindings<F>(F);
    impl<F: FnMut(&mut PatIdent)> VisitMut for Bindings<F> {
        fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
            // A capital starts the name of a unit struct or a constant.
            if !binding.ident.to_string().starts_with(char::is_uppercase) {
                self.0(binding);
            }
            visit_mut::visit_pat_ident_mut(self, binding);
        }
    }
    Bindings(visit).visit_pat_mut(pattern);
}
