//! The fields of a variable that code names, so that the compiler can be asked for their types.
//!
//! To name a field that is not there would break the build, so in doubt a field is left out.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Block, Ident, Index, PatIdent,
    visit::{self, Visit},
};

use crate::{
    neighbours::Neighbours,
    words::{Word, Words, is_among},
};

/// Such as `["state", "pass"]`.
pub(crate) type FieldPath = Vec<String>;

/// Adds the paths that are not in the list yet.
pub(crate) fn collect(code: &Words, variable: &str, paths: &mut Vec<FieldPath>) {
    let mut next = 0;
    for word in code.iter() {
        if word.index() < next {
            continue;
        }
        next = end_of_doubtful(word).unwrap_or(next);
        if word.text() != variable || matches!(word.at(-1), "." | "::") {
            continue;
        }
        let path: FieldPath = word.fields().map(str::to_owned).collect();
        let last = word.place_end();
        // A look would hide that such a field is never read, and a union's takes `unsafe`.
        let is_only_set = last.at(1) == "=" && !is_among(last.at(2), "Some None");
        if !path.is_empty() && !is_only_set && !paths.contains(&path) {
            paths.push(path);
        }
    }
}

/// The end of what starts here, if it may not be compiled, or may give names other meanings.
fn end_of_doubtful(word: Word<'_>) -> Option<usize> {
    let is_macro = word.text() == "!" && word.step(-1).is_macro_name();
    let last = match word.text() {
        "!" if is_macro && word.at(-1) != "macro_rules" => word.step(1).partner(),
        "macro_rules" | "fn" | "unsafe" => word.onwards().find(|it| it.text() == "{")?.partner(),
        // An attribute may also allow what is denied where the probe is.
        "#" => {
            let end = word.onwards().find(|it| it.text() == ";");
            return Some(end.map_or_else(|| word.block_end(), Word::index));
        }
        _ => return None,
    };
    Some(last.index())
}

/// Whether the body binds this name, which may then be another variable's.
pub(crate) fn is_shadowed(body: &Block, name: &Ident) -> bool {
    struct Search<'a>(&'a Ident, bool);
    impl Visit<'_> for Search<'_> {
        fn visit_pat_ident(&mut self, binding: &PatIdent) {
            self.1 |= binding.ident == *self.0;
            visit::visit_pat_ident(self, binding);
        }
    }
    let mut search = Search(name, false);
    search.visit_block(body);
    search.1
}

/// Whether a macro is given the bare name, and so may bind it.
pub(crate) fn is_given_to_macro(body: &Words, name: &str) -> bool {
    body.iter().filter(|it| it.is_macro_name()).any(|call| {
        let call = body.part(call.index()..call.step(2).partner().index());
        call.has_unknown_macro() && call.uses(name).any(|it| it.at(1) != ".")
    })
}

/// The start of the path, as far as the file declares each field, and the type of the last one.
pub(crate) fn declared<'a>(
    ty: &'a Words,
    path: &[String],
    neighbours: &'a Neighbours,
) -> (FieldPath, &'a Words) {
    let (mut found, mut ty) = (Vec::new(), ty);
    for name in path {
        let mut fields = neighbours
            .declaration(ty)
            .into_iter()
            .flat_map(|it| &it.fields);
        let Some(field) = fields.find(|it| it.name == *name) else {
            break;
        };
        found.push(name.clone());
        ty = &field.ty;
    }
    (found, ty)
}

/// The expression for a field of the variable.
pub(crate) fn place(variable: &Ident, path: &FieldPath) -> TokenStream {
    // Raw, since a field's name may be a keyword in a later edition.
    let members = path.iter().map(|field| match field.parse::<usize>() {
        Ok(index) => Index::from(index).into_token_stream(),
        Err(_) => {
            Ident::new_raw(field.trim_start_matches("r#"), Span::call_site()).into_token_stream()
        }
    });
    quote!(#variable #(.#members)*)
}
