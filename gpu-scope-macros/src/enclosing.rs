//! What the function around a `scope!` or a `marker!` does to the recorder.

use proc_macro2::TokenStream;
use syn::Ident;

use crate::{
    doubts::Doubts,
    effects::{self, Subject},
    kept::{self, Kept},
    neighbours::Neighbours,
    source::{self, Reading},
    words::{Word, Words},
};

/// `variable` is the user's token that the recorder starts with. A scope `lasts` until the end of
/// its block, and a marker does not.
pub(crate) fn doubts(variable: &Ident, lasts: bool, root: &TokenStream) -> Doubts {
    let mut doubts = Doubts::new(root);
    let Some((file, index)) = source::locate(variable, Reading::WithSigns) else {
        return doubts;
    };
    let neighbours = &Neighbours::new(None, Some((file.clone(), index)));
    let Some(function) = neighbours.own() else {
        return doubts;
    };
    let (token, words) = (file.words.get(index), &file.words);
    let subject = Subject::at(token);
    let name = subject.variable.as_str();
    let after_call = words.get(token.block_end() + 1);

    // From where the encoder is made, if that is here, to where its name goes to another.
    let body = function.place.end - function.body.len()..function.place.end;
    let makes = |word: &Word<'_>| word.text() == name && is_made_here(*word);
    let made = (body.start..index).map(|at| words.get(at)).rfind(makes);
    let start = made.map_or(body.start, Word::index);
    let end = made.map_or(body.end, Word::block_end);
    let end = (index..end)
        .find(|&at| makes(&words.get(at)))
        .unwrap_or(end);
    let life = words.part(start..end);
    let is_raw = origins(&life, &subject).any(|it| effects::is_raw(&life, &it, neighbours));
    doubts.note(is_raw, "raw");

    let before = words.part(start..token.statement().start);
    doubts.note(kept::is_open_after(&before, name, neighbours), "locked");
    if lasts {
        let rest = words.part(after_call.index()..after_call.block_end());
        let mut inputs = function.inputs.iter();
        let is_bare =
            made.is_some() || inputs.any(|it| it.name == name && it.ty.has("CommandEncoder"));
        doubts.add_effects(&rest, &subject, is_bare, neighbours);
        doubts.add_kept(&Kept::by(&rest, neighbours), None);
        let holds_pass = function.inputs.iter().any(|input| {
            let ty = match &function.owner {
                Some(owner) if input.name == "self" => &vec![owner.name.clone()].into(),
                _ => &input.ty,
            };
            made.is_none() && rest.is_used(&input.name) && kept::names_kept_pass(ty, neighbours)
        });
        doubts.note(holds_pass, "locked");
    }
    doubts
}

/// Whether this is the variable in `let encoder = device.create_command_encoder(..)`.
fn is_made_here(variable: Word<'_>) -> bool {
    let is_declared =
        variable.at(-1) == "let" || (variable.at(-2), variable.at(-1)) == ("let", "mut");
    let value = variable.step(2);
    is_declared && variable.at(1) == "=" && value.text() != "&" && {
        let statement = variable.words().part(variable.statement());
        statement.uses(variable.text()).count() == 1
    }
}

/// The subject, and the field that it was bound to, as in `let encoder = &mut self.encoder`.
fn origins<'a>(code: &'a Words, subject: &'a Subject) -> impl Iterator<Item = Subject> {
    let bound = code
        .uses(&subject.variable)
        .filter(|it| (it.at(1), it.at(2), it.at(3)) == ("=", "&", "mut"));
    bound
        .map(|it| Subject::at(it.step(4)))
        .chain([subject.clone()])
}
