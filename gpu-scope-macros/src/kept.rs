//! Passes that outlive the code that begins them. Until such a pass ends, any command on its
//! encoder is an error, and its time is not that of the code that began it.

use crate::{
    neighbours::{Call, Neighbours},
    outline::{Definition, Owner},
    usage::{consumes, is_borrowed},
    words::{Word, Words, is_among},
};

/// Calls are followed this far, which also ends a recursion.
const MAX_DEPTH: u32 = 6;
/// The outlet of a pass that is the code's value.
pub(crate) const RESULT: &str = "return";

/// What becomes of the passes whose lifetime some code forgets.
#[derive(Clone, Default)]
pub(crate) struct Kept {
    /// The variables from outside through which a pass may leave, or `RESULT`.
    pub outlets: Vec<String>,
    /// A pass goes out of sight, though it seems to end in time.
    pub is_unsure: bool,
}

impl Kept {
    pub fn by(code: &Words, neighbours: &Neighbours) -> Self {
        if !code.has("forget_lifetime") && !neighbours.mention("forget_lifetime") {
            return Self::default();
        }
        Search::new(neighbours).kept(code, neighbours.owner(), 0)
    }

    pub fn by_function<'a>(function: &'a Definition, neighbours: &Neighbours) -> &'a Self {
        (function.kept).get_or_init(|| Self::by(&function.body, neighbours))
    }

    pub fn is_left_open(&self) -> bool {
        !self.outlets.is_empty()
    }

    pub fn is_returned(&self) -> bool {
        self.outlets.iter().any(|outlet| outlet == RESULT)
    }
}

struct Search<'a> {
    neighbours: &'a Neighbours,
    known: Vec<(&'a Definition, Kept)>,
}

impl<'a> Search<'a> {
    fn new(neighbours: &'a Neighbours) -> Self {
        let known = Vec::new();
        Self { neighbours, known }
    }

    fn kept(&mut self, code: &'a Words, owner: Option<&Owner>, depth: u32) -> Kept {
        let mut kept = Kept::default();
        let calls = self.neighbours.calls(code, owner);
        let mut sites: Vec<_> = code.each("forget_lifetime").collect();
        for call in calls.iter().filter(|_| depth < MAX_DEPTH) {
            let inside = self.kept_by(call.callee, depth + 1);
            let output = &call.callee.output;
            if inside.is_returned() && output.has("->") && output.get(1).text() != "&" {
                sites.push(call.name);
            }
            let stores = (call.arguments.iter()).filter(|it| inside.outlets.contains(&it.0.name));
            for (_, argument) in stores {
                // A slot of this code's own ends its pass as it is dropped.
                let variable = argument.text();
                if !is_local(code, variable) || !moves(code, variable).is_empty() {
                    kept.add(call.name, vec![variable.to_owned()], &calls);
                }
            }
        }
        for site in sites {
            for escape in escapes(site) {
                kept.add(escape, outlets(escape), &calls);
            }
        }
        kept
    }

    fn kept_by(&mut self, function: &'a Definition, depth: u32) -> Kept {
        if let Some((_, kept)) = self.known.iter().find(|it| std::ptr::eq(it.0, function)) {
            return kept.clone();
        }
        let kept = self.kept(&function.body, function.owner.as_ref(), depth);
        self.known.push((function, kept.clone()));
        kept
    }
}

impl Kept {
    fn add(&mut self, at: Word<'_>, mut outlets: Vec<String>, calls: &[Call<'_>]) {
        let is_ending_call = |word: Word<'_>| {
            let mut called = calls.iter().filter(|it| it.name.index() == word.index());
            called.any(|call| surely_after(call.callee.body.get(1)).any(ends_pass))
        };
        let next = at.words().get(at.statement().end);
        let is_ended = surely_after(next).any(|word| ends_pass(word) || is_ending_call(word));
        outlets.retain(|it| it == RESULT || !is_ended && !is_local(at.words(), it));
        self.is_unsure |= outlets.is_empty();
        self.outlets.extend(outlets);
    }
}

/// Whether a pass that this code began on the variable may still be open at its end.
pub(crate) fn is_open_after(code: &Words, variable: &str, neighbours: &Neighbours) -> bool {
    let calls = neighbours.calls(code, neighbours.owner());
    let is_ended = |site: Word<'_>| {
        surely_after(code.get(site.statement().end)).any(|it| ends_pass(it) || it.text() == "drop")
    };
    let gives_open_pass = |site: Word<'_>| {
        let is_in_reach = code.get(site.statement().end).block_end() == code.len();
        (bound_name(site).is_some() && is_in_reach || !escapes(site).is_empty()) && !is_ended(site)
    };
    let keeps = |call: &Call<'_>| {
        let kept = Kept::by_function(call.callee, neighbours);
        if kept.is_returned() {
            gives_open_pass(call.name)
        } else {
            kept.is_left_open() && !is_ended(call.name)
        }
    };
    let mut lent = calls
        .iter()
        .filter(|call| call.arguments.iter().any(|it| it.1.text() == variable));
    let mut forgotten = code
        .each("forget_lifetime")
        .filter(|it| code.part(it.statement()).is_used(variable));
    lent.any(keeps) || forgotten.any(gives_open_pass)
}

/// Whether a type is or holds a pass with no lifetime, as far as this file defines it.
pub(crate) fn names_kept_pass(ty: &Words, neighbours: &Neighbours) -> bool {
    let mut left = vec![ty];
    let mut seen = Vec::new();
    while let Some(ty) = left.pop() {
        for word in ty
            .iter()
            .filter(|it| it.text().starts_with(char::is_uppercase))
        {
            if is_among(word.text(), "ComputePass RenderPass") && word.at(2) == "'static" {
                return true;
            }
            if !seen.contains(&word.text()) {
                seen.push(word.text());
                let named = neighbours.types().filter(|it| it.name == word.text());
                left.extend(named.map(|it| &it.words));
            }
        }
    }
    false
}

/// The places where the pass that this call gives is moved on. None if it is only borrowed, or
/// is a local that stays where it is.
pub(crate) fn escapes(call: Word<'_>) -> Vec<Word<'_>> {
    let (code, end) = (call.words(), call.call_end());
    if let Some(name) = bound_name(call) {
        let start = call.statement().end;
        let rest = code.part(start..code.get(start).block_end());
        let moves = moves(&rest, name).into_iter();
        return moves.map(|index| code.get(start + index)).collect();
    }
    let is_dropped = call.root().index() == call.statement().start && end.at(1) == ";";
    if is_dropped || stays(call.root(), end) {
        return Vec::new();
    }
    vec![call]
}

/// The variable in `let pass = call();`.
fn bound_name(call: Word<'_>) -> Option<&str> {
    let first = call.words().get(call.statement().start);
    let name = first.step(1 + isize::from(first.at(1) == "mut"));
    let is_whole = call.root().at(-1) == "=" && call.call_end().at(1) == ";";
    (first.text() == "let" && is_among(name.at(1), "= :") && is_whole).then(|| name.text())
}

/// The indices of the uses that may move the variable.
fn moves(code: &Words, name: &str) -> Vec<usize> {
    let may_be_captured = code.has("move");
    let uses = code.uses(name).filter(|word| word.at(-1) != "let");
    let moves = uses.filter(|&word| may_be_captured || word.at(1) != "=" && !stays(word, word));
    moves.map(Word::index).collect()
}

/// Whether the expression between these words is borrowed or dropped.
fn stays(first: Word<'_>, last: Word<'_>) -> bool {
    is_borrowed(first)
        || first.callee() == Some("drop")
        || last.method().is_some_and(|method| !consumes(method))
}

/// The variables that the statement around this pass may put it in.
fn outlets(pass: Word<'_>) -> Vec<String> {
    let code = pass.words();
    let mut found = Vec::new();
    let mut inner = pass.root();
    loop {
        let statement = inner.statement();
        let before = code.part(statement.start..inner.index());
        let variables = before.iter().filter(|word| word.is_variable());
        found.extend(variables.map(|word| word.text().to_owned()));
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
    found.push(RESULT.to_owned());
    found
}

/// Whether the code declares the variable, and not as a view of something else.
fn is_local(code: &Words, name: &str) -> bool {
    code.uses(name).next().is_some_and(|first| {
        let statement = code.part(first.statement());
        let is_declared = first.at(-1) == "let" || (first.at(-2), first.at(-1)) == ("let", "mut");
        let is_view = |it: Word<'_>| {
            is_among(it.text(), "self lock write borrow_mut as_mut")
                || it.text() == "&" && it.at(-1) == "="
        };
        is_declared && !statement.iter().any(is_view)
    })
}

/// The words from here on, but for blocks that begin later, which may not run.
fn surely_after(start: Word<'_>) -> impl Iterator<Item = Word<'_>> {
    let next = |word: Word<'_>| match word.text() {
        "{" => word.partner().index() + 1,
        _ => word.index() + 1,
    };
    std::iter::successors(Some(start), move |&word| Some(word.words().get(next(word))))
        .take_while(|word| !word.text().is_empty())
}

fn ends_pass(word: Word<'_>) -> bool {
    match (word.at(-1), word.text()) {
        ("=", "None") => true,
        (".", "finish" | "take" | "clear") => word.at(2) == ")",
        _ => false,
    }
}
