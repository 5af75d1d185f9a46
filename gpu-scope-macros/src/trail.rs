//! Following a pass through one body, from the expression that gives it to where it ends or leaves.

use std::ops::Range;

use crate::{
    kept::names_kept_pass,
    neighbours::{Call, Neighbours},
    outline::{Definition, Member},
    usage::{consumes, is_borrowed},
    words::{Word, Words, is_among},
};

/// Calls and moves are followed this far, which also ends a recursion.
pub(crate) const MAX_DEPTH: u32 = 6;
/// The outlet of a pass that is the code's value.
pub(crate) const RESULT: &str = "return";
/// The outlet of a pass that goes out of sight.
const UNKNOWN: &str = "?";

/// A variable and its fields, such as `["self", "pass"]`.
pub(crate) type Place = Vec<String>;

/// Each pass surely ends in the body, or gets an outlet: a place from outside, `RESULT` or `UNKNOWN`.
pub(crate) struct Trail<'a> {
    neighbours: &'a Neighbours,
    calls: &'a [Call<'a>],
    /// The code breaks off, so the variables of its open blocks live on.
    is_cut: bool,
    /// The declarations of the variables that have been followed.
    followed: Vec<usize>,
    pub outlets: Vec<Place>,
}

impl<'a> Trail<'a> {
    pub fn new(neighbours: &'a Neighbours, calls: &'a [Call<'a>], is_cut: bool) -> Self {
        Self {
            neighbours,
            calls,
            is_cut,
            followed: Vec::new(),
            outlets: Vec::new(),
        }
    }

    pub fn lose(&mut self) {
        self.outlets.push(vec![UNKNOWN.to_owned()]);
    }

    /// The expression between these words is a pass, or holds one.
    pub fn value(&mut self, first: Word<'_>, last: Word<'_>, depth: u32) {
        if is_discarded(first, last) || stays(first, last) {
            // A temporary that a `let` borrows lives as long as the variable.
            if is_borrowed(first)
                && last.at(1) == ";"
                && binding(first).is_some_and(|it| self.lives_on(it))
            {
                self.lose();
            }
        } else if let Some(variable) = binding(first) {
            self.local(variable, first, depth);
        } else if !self.is_dropped_by_callee(first, depth) {
            let places = outlets(first);
            if places.is_empty() {
                self.lose();
            }
            for place in places {
                self.store(first, place, depth);
            }
        }
    }

    /// The statement around `at` may put a pass in this place.
    pub fn store(&mut self, at: Word<'_>, place: Place, depth: u32) {
        let code = at.words();
        if place[0] != RESULT
            && is_ended(
                code.get(at.statement().end),
                &place,
                self.calls,
                self.is_cut,
            )
        {
            return;
        }
        let declared = code
            .uses(&place[0])
            .filter(|it| it.index() < at.index() && is_bound(*it));
        match declared.filter(|it| reach(*it) > at.index()).last() {
            Some(variable) if owns_its_value(variable) => self.local(variable, at, depth),
            _ => self.outlets.push(place),
        }
    }

    /// The statement around `at` puts a pass in the variable, whose declaration this is.
    fn local(&mut self, variable: Word<'_>, at: Word<'_>, depth: u32) {
        let (code, name) = (variable.words(), variable.text());
        if name == "_" {
            return;
        }
        let next = code.get(variable.statement().end.max(at.statement().end));
        let place = vec![name.to_owned()];
        let leaves = |it: Word<'_>| {
            it.text() == name
                && it.is_variable()
                && it.at(1) != "."
                && !it.is_assigned()
                && (it.callee() == Some("drop") || !stays(it, it))
        };
        if self.lives_on(variable)
            && !surely_after(next).any(leaves)
            && !is_ended(next, &place, self.calls, self.is_cut)
        {
            self.outlets.push(place);
        }
        if !self.followed.contains(&variable.index()) {
            self.followed.push(variable.index());
            self.moves(code, name, variable.statement().end..reach(variable), depth);
        }
    }

    fn lives_on(&self, variable: Word<'_>) -> bool {
        self.is_cut && reach(variable) == variable.words().len()
    }

    fn moves(&mut self, code: &Words, name: &str, within: Range<usize>, depth: u32) {
        for word in code
            .uses(name)
            .filter(|it| within.contains(&it.index()) && !it.is_declared())
        {
            if is_captured(word) || self.is_taken_by_callee(word) {
                self.lose();
            } else if !word.place_end().is_assigned() && !empties(word) {
                self.value(word, word.place_end(), depth);
            }
        }
    }

    /// Whether this only seems to be lent: a method takes it by value, or a function takes from it.
    fn is_taken_by_callee(&self, argument: Word<'_>) -> bool {
        self.calls.iter().any(|call| {
            let mut given = call
                .arguments
                .iter()
                .filter(|it| it.1.index() == argument.index());
            given.any(|(parameter, _)| {
                let mut uses = call.callee.body.uses(&parameter.name);
                if parameter.is_reference() {
                    uses.any(|it| is_taken_from(it, it.place_end()) && !empties(it))
                } else {
                    parameter.name == "self"
                }
            })
        })
    }

    /// Whether this is an argument of a function of the file that takes a pass and lets it go nowhere.
    fn is_dropped_by_callee(&self, argument: Word<'_>, depth: u32) -> bool {
        let mut takers = Vec::new();
        for call in self.calls {
            let given = call
                .arguments
                .iter()
                .filter(|it| it.1.index() == argument.index());
            let given = given.filter(|it| it.0.name != "self");
            takers.extend(given.map(|it| (call.callee, it.0)));
        }
        let drops = |(callee, parameter): &(&Definition, &Member)| {
            let (body, ty) = (&callee.body, &parameter.ty);
            let calls = self.neighbours.calls(body, callee.owner.as_ref());
            let mut inside = Trail::new(self.neighbours, &calls, false);
            inside.moves(body, &parameter.name, 0..body.len(), depth + 1);
            let takes_pass = ty.has("ComputePass")
                || ty.has("RenderPass")
                || names_kept_pass(ty, self.neighbours);
            takes_pass && !parameter.name.is_empty() && inside.outlets.is_empty()
        };
        depth < MAX_DEPTH && !takers.is_empty() && takers.iter().all(drops)
    }
}

/// Whether the pass that this call gives is more than borrowed, dropped, or bound to a variable
/// that stays where it is.
pub(crate) fn is_moved_on(call: Word<'_>) -> bool {
    let (first, last) = (call.root(), call.call_end());
    match binding(first).filter(|_| first.at(-1) == "=" && last.at(1) == ";") {
        Some(variable) => {
            let within = variable.statement().end..reach(variable);
            let mut uses = call
                .words()
                .uses(variable.text())
                .filter(|it| within.contains(&it.index()));
            uses.any(|it| {
                !it.is_declared() && (is_captured(it) || !it.is_assigned() && !stays(it, it))
            })
        }
        None => !is_discarded(first, last) && !stays(first, last),
    }
}

fn is_discarded(first: Word<'_>, last: Word<'_>) -> bool {
    first.index() == first.statement().start && last.at(1) == ";"
}

pub(crate) fn place_at(variable: Word<'_>) -> Place {
    let names = std::iter::once(variable.text()).chain(variable.fields());
    names.map(str::to_owned).collect()
}

/// The variable whose `let` takes this value, through nothing but blocks and constructors.
fn binding(value: Word<'_>) -> Option<Word<'_>> {
    let code = value.words();
    let mut inner = value;
    loop {
        let statement = inner.statement();
        let (first, before) = (
            code.get(statement.start),
            code.part(statement.start..inner.index()),
        );
        let is_constructor = |it: Word<'_>| {
            !it.step(-1).is_name()
                || it.at(-1).starts_with(char::is_uppercase)
                || it.at(-3) == "Box"
        };
        let mut calls = inner
            .brackets_around()
            .take_while(|it| it.index() >= statement.start);
        if !calls.all(is_constructor)
            || before
                .iter()
                .any(|it| is_among(it.text(), "| return break"))
        {
            return None;
        }
        if first.text() == "let" {
            let name = first.step(1 + isize::from(first.at(1) == "mut"));
            return is_among(name.at(1), "= :").then_some(name);
        }
        inner = first.opening();
        if before.has("=") || code.get(statement.end).at(-1) == ";" || inner.text().is_empty() {
            return None;
        }
    }
}

/// Whether a `move` closure or block has this word in it.
fn is_captured(word: Word<'_>) -> bool {
    word.words().each("move").any(|start| {
        let last = start.onwards().take_while(|it| it.text() != ";").last();
        last.is_some_and(|last| (start.index()..=last.partner().index()).contains(&word.index()))
    })
}

/// Whether the expression between these words is borrowed or dropped.
fn stays(first: Word<'_>, last: Word<'_>) -> bool {
    first.callee() == Some("drop")
        || !is_taken_from(first, last)
            && (is_borrowed(first) || last.method().is_some_and(|it| !consumes(it)))
}

/// Whether the expression between these words is a container that gives up what it holds.
fn is_taken_from(first: Word<'_>, last: Word<'_>) -> bool {
    const TAKING: &str = "take take_if replace unwrap expect map and_then ok_or pop remove drain";
    last.method().is_some_and(|it| is_among(it, TAKING))
        || is_among(first.opening().at(-1), "take replace swap")
}

/// The places that the statement around this pass may put it in.
fn outlets(pass: Word<'_>) -> Vec<Place> {
    let code = pass.words();
    let mut found = Vec::new();
    let mut inner = pass;
    loop {
        let statement = inner.statement();
        let before = code.part(statement.start..inner.index());
        // These methods give only a reference to what they are given.
        let lends = before
            .iter()
            .any(|it| is_among(it.text(), "insert get_or_insert get_or_insert_with"));
        let variables = before
            .iter()
            .filter(|it| it.is_variable() && !(lends && it.is_declared()));
        found.extend(variables.map(place_at));
        if before.has("return") {
            break;
        } else if code.get(statement.end).at(-1) == ";" {
            return found;
        }
        // The statement is the value of its block, so the one around the block says more.
        let end = code.get(code.get(statement.start).block_end());
        if end.index() + 1 >= code.len() {
            break;
        }
        inner = end.partner();
    }
    found.push(vec![RESULT.to_owned()]);
    found
}

/// Whether the variable that is declared here starts out empty or newly made, and so is no view of
/// something else.
fn owns_its_value(variable: Word<'_>) -> bool {
    let statement = variable.words().part(variable.statement());
    let is_view = statement
        .iter()
        .any(|it| is_among(it.text(), "self lock write borrow_mut as_mut Rc Arc"));
    let mut value = statement.each("=").next().map(|it| it.step(1));
    if !variable.is_declared() && value.is_some_and(|it| it.text() == "(") {
        let earlier = variable
            .opening()
            .step(1)
            .onwards()
            .take_while(|it| it.index() < variable.index());
        let position = earlier.filter(|it| it.text() == ",").count();
        value = value.and_then(|tuple| {
            tuple
                .step(1)
                .onwards()
                .filter(|it| is_among(it.at(-1), "( ,"))
                .nth(position)
        });
    }
    let is_new = |it: &str| {
        it == "vec" || it.starts_with(char::is_uppercase) && it.contains(char::is_lowercase)
    };
    !is_view && value.is_none_or(|it| is_new(it.text()))
}

/// Whether a `let` binds this variable, alone or in a tuple.
fn is_bound(variable: Word<'_>) -> bool {
    variable.is_declared() || variable.opening().at(-1) == "let"
}

/// The index at which the variable that is bound here is dropped.
fn reach(variable: Word<'_>) -> usize {
    variable.words().get(variable.statement().start).block_end()
}

/// The words from here on, but for whole blocks that begin later, which may not run.
fn surely_after(start: Word<'_>) -> impl Iterator<Item = Word<'_>> {
    let next = |word: Word<'_>| match word.text() {
        "{" if word.partner().text() == "}" => word.partner().index() + 1,
        _ => word.index() + 1,
    };
    std::iter::successors(Some(start), move |&word| Some(word.words().get(next(word))))
        .take_while(|word| !word.text().is_empty())
}

/// Whether the code from here on empties this very place. Unless the code `is_cut`, so that only
/// its last word matters, it has to do so before any way out.
fn is_ended(start: Word<'_>, place: &[String], calls: &[Call<'_>], is_cut: bool) -> bool {
    let code = start.words();
    let mut rest = (start.index()..code.len()).map(|at| code.get(at));
    let exit = rest.find(|it| !is_cut && is_among(it.text(), "? return break continue"));
    let mut sure =
        surely_after(start).take_while(|it| exit.is_none_or(|exit| it.index() < exit.index()));
    sure.any(|word| {
        if word.text() != place[0] || !word.is_variable() {
            return false;
        }
        let named = place_at(word);
        let Some(left) = place.strip_prefix(&named[..]) else {
            return false;
        };
        let mut lent = calls
            .iter()
            .flat_map(|call| call.arguments.iter().map(move |it| (call.callee, it)));
        left.is_empty() && empties(word)
            || lent.any(|(callee, (parameter, argument))| {
                let place = [std::slice::from_ref(&parameter.name), left].concat();
                argument.index() == word.index() && is_ended(callee.body.get(1), &place, &[], false)
            })
    })
}

/// Whether the place that starts here is left with nothing in it.
fn empties(variable: Word<'_>) -> bool {
    let last = variable.place_end();
    let is_dropped = variable.callee() == Some("drop");
    match last.method() {
        Some("clear") => true,
        Some("take") => {
            is_dropped || variable.index() == variable.statement().start && last.at(5) == ";"
        }
        Some(_) => false,
        // A whole variable may be only a guard or a reference.
        None => is_dropped && variable.at(1) == "." || (last.at(1), last.at(2)) == ("=", "None"),
    }
}
