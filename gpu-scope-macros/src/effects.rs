//! What code does to a recorder, itself or through the functions that it lends the recorder to.

use std::ops::Range;

use crate::{
    neighbours::Neighbours,
    outline::{Definition, Owner},
    usage,
    words::{Word, Words, is_among},
};

/// A recorder, as code names it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Subject {
    pub variable: String,
    /// The fields that lead from the variable to the recorder, as far as they are known.
    pub fields: Vec<String>,
    /// The other fields that decide which recorder it is: an index, or those that a getter reads.
    selectors: Vec<String>,
}

impl Subject {
    pub fn variable(name: &impl ToString) -> Self {
        Self {
            variable: name.to_string(),
            fields: Vec::new(),
            selectors: Vec::new(),
        }
    }

    /// The expression that starts with this variable.
    pub fn at(variable: Word<'_>) -> Self {
        Self {
            variable: variable.text().to_owned(),
            fields: variable.fields().map(str::to_owned).collect(),
            selectors: Vec::new(),
        }
    }

    /// As `at`, for the variable in an `on` option.
    pub fn named_by_on(variable: Word<'_>, neighbours: &Neighbours) -> Self {
        let on = variable.words();
        let getters = neighbours.calls(on, neighbours.owner());
        let code = getters.iter().map(|call| &call.callee.body).chain([on]);
        let fields = code
            .flat_map(Words::iter)
            .filter(|it| it.at(-1) == "." && !it.is_called());
        Self {
            selectors: fields.map(|it| it.text().to_owned()).collect(),
            ..Self::at(variable)
        }
    }

    /// If the expression that starts here may be the recorder or hold it: the fields that are left.
    pub fn follow(&self, start: Word<'_>) -> Option<Vec<String>> {
        if start.text() != self.variable {
            return self.is_alias(start).then(Vec::new);
        }
        let first = start.fields().next();
        if self.fields.is_empty()
            && !self.selectors.is_empty()
            && first.is_some_and(|it| !self.field_names().contains(&it))
        {
            return None;
        }
        let mut left = self.fields.iter();
        let mut named = start.fields();
        let agrees = named.all(|named| left.next().is_none_or(|field| field == named));
        agrees.then(|| left.cloned().collect())
    }

    /// Whether the statement that brings this variable in takes it from the recorder.
    fn is_alias(&self, variable: Word<'_>) -> bool {
        let code = variable.words();
        let first = code.uses(variable.text()).next().unwrap_or(variable);
        let statement = code.part(first.statement());
        let is_bound = statement.has("let") || statement.has("for");
        is_bound
            && first.index() < variable.index()
            && !statement.iter().any(|it| it.text().starts_with("create_"))
            && self.is_in(&statement)
    }

    pub fn is_in(&self, code: &Words) -> bool {
        (code.uses(&self.variable)).any(|word| self.follow(word).is_some())
    }

    /// As `is_in`, but a `scope!` or a `marker!` does not count.
    pub fn is_worked_on(&self, code: &Words) -> bool {
        (code.uses(&self.variable)).any(|word| {
            !usage::is_scoped(word) && !word.is_declared() && self.follow(word).is_some()
        })
    }

    pub fn field_names(&self) -> Vec<&str> {
        self.fields
            .iter()
            .chain(&self.selectors)
            .map(String::as_str)
            .collect()
    }
}

/// Whether the encoder is used through `as_hal_mut`, after which wgpu takes no command on it.
pub(crate) fn is_raw(code: &Words, subject: &Subject, neighbours: &Neighbours) -> bool {
    fn test(code: &Words, subject: &Subject) -> bool {
        code.each("as_hal_mut").any(|call| {
            let encoder = match call.at(-1) {
                "." => Some(call.root()),
                _ => call.arguments().next(),
            };
            encoder.is_some_and(|it| subject.follow(it).is_some())
        })
    }
    if !code.has("as_hal_mut") && !neighbours.mention("as_hal_mut") {
        return false;
    }
    // Whichever method comes first, the encoder cannot take both kinds of command.
    let mut siblings = neighbours.siblings().filter(|_| subject.variable == "self");
    reaches(code, subject, neighbours, &test)
        || siblings.any(|sibling| reaches(&sibling.body, subject, neighbours, &test))
        || lenders(subject, neighbours)
            .iter()
            .any(|(life, lent)| reaches(life, lent, neighbours, &test))
}

/// The code that gives this function its recorder, through any number of calls, and what it calls that.
fn lenders(subject: &Subject, neighbours: &Neighbours) -> Vec<(Words, Subject)> {
    let mut found = Vec::new();
    let mut borrowers = Vec::from_iter(neighbours.own().map(|own| (own, subject.clone())));
    let mut next = 0;
    while let Some((borrower, subject)) = borrowers.get(next).cloned() {
        next += 1;
        for (caller, call) in neighbours.callers(borrower) {
            for (_, argument) in call
                .arguments
                .iter()
                .filter(|it| it.0.name == subject.variable)
            {
                let mut lent = Subject::at(*argument);
                lent.fields.extend_from_slice(&subject.fields);
                let (life, made) = life(*argument, 0..caller.body.len());
                if made.is_none()
                    && !borrowers
                        .iter()
                        .any(|it| std::ptr::eq(it.0, caller) && it.1.variable == lent.variable)
                {
                    borrowers.push((caller, lent.clone()));
                }
                found.push((caller.body.part(life), lent));
            }
        }
    }
    found
}

/// The part of a body in which this variable's name means the same encoder, and the place where
/// that is made, if it is made here.
pub(crate) fn life(variable: Word<'_>, body: Range<usize>) -> (Range<usize>, Option<Word<'_>>) {
    let (words, index) = (variable.words(), variable.index());
    let makes = |word: &Word<'_>| word.text() == variable.text() && is_made_here(*word);
    let before = (body.start..index).map(|at| words.get(at));
    let made = before.filter(makes).rfind(|it| it.block_end() > index);
    let end = made.map_or(body.end, Word::block_end);
    let next = (index..end)
        .map(|at| words.get(at))
        .filter(makes)
        .find(|it| it.block_end() + 1 >= end);
    (
        made.map_or(body.start, Word::index)..next.map_or(end, Word::index),
        made,
    )
}

/// Whether this is the variable in `let encoder = device.create_command_encoder(..)`.
fn is_made_here(variable: Word<'_>) -> bool {
    variable.is_declared() && variable.at(1) == "=" && variable.at(2) != "&" && {
        let statement = variable.words().part(variable.statement());
        statement.uses(variable.text()).count() == 1
    }
}

/// Whether another recorder may be in the place of this one when the code ends. `is_bare` if the
/// variable is known to point to the recorder itself.
pub(crate) fn may_replace(
    code: &Words,
    subject: &Subject,
    is_bare: bool,
    neighbours: &Neighbours,
) -> bool {
    fn within(code: &Words, subject: &Subject) -> bool {
        usage::may_finish_within(code, &subject.variable, &subject.field_names())
            || bare(code, subject)
    }
    // Even a bare recorder may be a field of something that it was lent to.
    fn bare(code: &Words, subject: &Subject) -> bool {
        let is_replaced = |word: &Word<'_>| {
            usage::is_replaced_at(*word)
                || word.is_variable()
                    && (word
                        .callee()
                        .is_some_and(|it| is_among(it, "replace swap take"))
                        || word.at(1) == "." && word.opening().at(-1) == "swap"
                        || word.at(-1) == "*" && word.place_end().at(1) == "=")
        };
        code.iter()
            .filter(is_replaced)
            .any(|word| subject.follow(word).is_some())
    }
    let test = if is_bare { bare } else { within };
    reaches(code, subject, neighbours, &test)
}

/// Whether the code may leave nothing in the place of the recorder, so that a getter would panic.
pub(crate) fn may_empty(code: &Words, subject: &Subject, neighbours: &Neighbours) -> bool {
    fn test(code: &Words, subject: &Subject) -> bool {
        let empties = |word: Word<'_>| {
            let last = word.place_end();
            let takes = |method| is_among(method, "take take_if pop drain remove");
            word.callee() == Some("take")
                || last.at(2) == "None"
                || last.method().is_some_and(takes)
        };
        // Where the recorder's field is unknown, any other might be meant.
        (code.has("finish") || !subject.field_names().is_empty())
            && (code.uses(&subject.variable)).any(|it| empties(it) && subject.follow(it).is_some())
    }
    reaches(code, subject, neighbours, &test)
}

/// Whether the test holds for the code, or for a function that it lends the recorder to.
pub(crate) fn reaches(
    code: &Words,
    subject: &Subject,
    neighbours: &Neighbours,
    test: &dyn Fn(&Words, &Subject) -> bool,
) -> bool {
    let mut seen: Vec<(&Definition, Subject)> = Vec::new();
    let mut left: Vec<(&Words, Option<&Owner>, Subject)> =
        vec![(code, neighbours.owner(), subject.clone())];
    while let Some((code, owner, subject)) = left.pop() {
        if test(code, &subject) {
            return true;
        }
        for call in neighbours.calls(code, owner) {
            for (parameter, argument) in call.arguments {
                let Some(fields) = subject.follow(argument) else {
                    continue;
                };
                let variable = parameter.name.clone();
                let is_whole = argument.text() == subject.variable
                    && argument.at(1) != "["
                    && argument.fields().count() == 0;
                let selectors = if is_whole {
                    subject.selectors.clone()
                } else {
                    Vec::new()
                };
                let lent = Subject {
                    variable,
                    fields,
                    selectors,
                };
                let callee = call.callee;
                if !(seen.iter()).any(|it| std::ptr::eq(it.0, callee) && it.1 == lent) {
                    seen.push((callee, lent.clone()));
                    left.push((&callee.body, callee.owner.as_ref(), lent));
                }
            }
        }
    }
    false
}
