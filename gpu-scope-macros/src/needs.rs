//! What `on` unwraps or indexes. If the body changes that, a second evaluation may panic.

use crate::{
    effects::{self, Subject},
    neighbours::Neighbours,
    usage,
    words::{Word, Words, is_among},
};

const LOCKS: &str = "lock write borrow_mut";
/// Methods that take nothing out of an `Option` or a collection.
const KEEPING: &str = "as_mut as_ref as_deref as_deref_mut is_some is_none len is_empty iter iter_mut get \
    get_mut first first_mut last last_mut contains_key get_or_insert get_or_insert_with insert push clone borrow read";

pub(crate) fn may_upset(
    body: &Words,
    on: &Words,
    subject: &Subject,
    neighbours: &Neighbours,
) -> bool {
    let mut fields = Vec::new();
    if !collect(on, neighbours, 0, &mut fields) {
        return false;
    }
    let changes = |code: &Words, subject: &Subject| {
        let is_owners = |field: Word<'_>| {
            let root = field.root();
            root.text() == subject.variable || subject.follow(root).is_some()
        };
        code.iter()
            .filter(|it| fields.contains(&it.text()))
            .any(|field| match field.at(-1) {
                "." => !field.is_called() && is_changed(field) && is_owners(field),
                _ => is_in_pattern(field),
            })
    };
    let mut indices = on
        .iter()
        .filter(|it| it.is_variable() && it.text() != subject.variable);
    effects::reaches(body, subject, neighbours, &changes)
        || usage::is_replaced(body, &subject.variable)
        || indices.any(|index| {
            body.uses(index.text())
                .any(|it| !it.is_declared() && it.is_assigned())
        })
}

/// Adds the fields that the code reads up to its last step that can fail. False if there is none.
fn collect<'a>(
    code: &'a Words,
    neighbours: &'a Neighbours,
    depth: u32,
    fields: &mut Vec<&'a str>,
) -> bool {
    const MAX_DEPTH: u32 = 3;
    let fails = |word: &Word<'_>| {
        let is_lock = || is_among(word.step(-2).partner().at(-1), LOCKS);
        word.text() == "]"
            || word.is_macro_name()
            || is_among(word.text(), "unwrap expect") && !is_lock()
    };
    let mut end = code.iter().filter(fails).last().map(Word::index);
    if depth < MAX_DEPTH {
        for call in neighbours.calls(code, neighbours.owner()) {
            if collect(&call.callee.body, neighbours, depth + 1, fields) {
                end = end.max(Some(call.name.step(1).partner().index()));
            }
        }
    }
    let read = code.iter().take(end.unwrap_or(0));
    fields.extend(
        read.filter(|it| it.at(-1) == "." && !it.is_called())
            .map(Word::text),
    );
    end.is_some()
}

fn is_changed(field: Word<'_>) -> bool {
    let mut last = field;
    while last.method().is_some_and(|it| is_among(it, LOCKS)) {
        last = last.step(2).call_end();
    }
    match last.method() {
        Some(method) => !is_among(method, KEEPING),
        None if last.is_assigned() => last.at(2) != "Some",
        None => field.root().at(-1) == "mut" && !is_among(last.at(1), ". ["),
    }
}

/// As in `let Self { field, .. } = self`, after which the field goes by another name.
fn is_in_pattern(field: Word<'_>) -> bool {
    let brace = field.opening();
    brace.text() == "{"
        && brace.at(-1).starts_with(char::is_uppercase)
        && is_among(brace.partner().at(1), "= =>")
}
