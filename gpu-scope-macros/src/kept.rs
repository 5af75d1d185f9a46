//! Passes that outlive the code that begins them. Until such a pass ends, any command on its
//! encoder is an error, and its time is not that of the code that began it.

use crate::{
    effects::Subject,
    neighbours::Neighbours,
    outline::{Definition, Owner},
    passes::begins_pass,
    trail::{MAX_DEPTH, Place, RESULT, Trail, place_at},
    words::{Word, Words, is_among},
};

/// What becomes of the passes whose lifetime some code forgets.
#[derive(Clone, Default)]
pub(crate) struct Kept {
    /// The places from outside through which a pass may leave, as in `Trail`.
    pub outlets: Vec<Place>,
}

impl Kept {
    pub fn by(code: &Words, neighbours: &Neighbours) -> Self {
        Self::search(code, None, neighbours)
    }

    /// The passes on an encoder that are open where `code`, the start of a body, breaks off.
    pub fn after(code: &Words, encoder: &[Subject], neighbours: &Neighbours) -> Self {
        Self::search(code, Some(encoder), neighbours)
    }

    fn search(code: &Words, encoder: Option<&[Subject]>, neighbours: &Neighbours) -> Self {
        if !code.has("forget_lifetime") && !neighbours.mention("forget_lifetime") {
            return Self::default();
        }
        let known = Vec::new();
        Search { neighbours, known }.kept(code, neighbours.owner(), encoder, 0)
    }

    pub fn by_function<'a>(function: &'a Definition, neighbours: &Neighbours) -> &'a Self {
        (function.kept).get_or_init(|| Self::by(&function.body, neighbours))
    }

    pub fn is_left_open(&self) -> bool {
        !self.outlets.is_empty()
    }

    pub fn is_returned(&self) -> bool {
        self.is_stored_in(RESULT)
    }

    pub fn is_stored_in(&self, variable: &str) -> bool {
        self.outlets.iter().any(|outlet| outlet[0] == variable)
    }
}

struct Search<'a> {
    neighbours: &'a Neighbours,
    known: Vec<(&'a Definition, Kept)>,
}

impl<'a> Search<'a> {
    fn kept(
        &mut self,
        code: &'a Words,
        owner: Option<&Owner>,
        encoder: Option<&[Subject]>,
        depth: u32,
    ) -> Kept {
        let calls = self.neighbours.calls(code, owner);
        let mut trail = Trail::new(self.neighbours, &calls, encoder.is_some());
        let is_on_encoder = |word: Word<'_>| {
            encoder.is_none_or(|names| names.iter().any(|it| it.follow(word).is_some()))
        };
        for site in code.each("forget_lifetime") {
            let statement = site.statement().map(|at| code.get(at));
            if statement.clone().any(is_on_encoder) || !statement.map(Word::text).any(begins_pass) {
                trail.value(site.root(), site.call_end(), 0);
            }
        }
        for call in calls.iter().filter(|_| depth < MAX_DEPTH) {
            if encoder.is_some() && !call.arguments.iter().any(|it| is_on_encoder(it.1)) {
                continue;
            }
            for outlet in self.kept_by(call.callee, depth + 1).outlets {
                let output = &call.callee.output;
                if outlet[0] == RESULT {
                    if output.has("->") && output.get(1).text() != "&" {
                        trail.value(call.name.root(), call.name.call_end(), 0);
                    }
                } else if let Some((_, argument)) =
                    call.arguments.iter().find(|it| it.0.name == outlet[0])
                {
                    let place = [&place_at(*argument), &outlet[1..]].concat();
                    trail.store(call.name, place, 0);
                } else {
                    trail.lose();
                }
            }
        }
        let mut outlets = trail.outlets;
        outlets.sort();
        outlets.dedup();
        Kept { outlets }
    }

    fn kept_by(&mut self, function: &'a Definition, depth: u32) -> Kept {
        if let Some((_, kept)) = self.known.iter().find(|it| std::ptr::eq(it.0, function)) {
            return kept.clone();
        }
        let kept = self.kept(&function.body, function.owner.as_ref(), None, depth);
        self.known.push((function, kept.clone()));
        kept
    }
}

/// Whether a type is or holds a pass with no lifetime, as far as this file defines it.
pub(crate) fn names_kept_pass(ty: &Words, neighbours: &Neighbours) -> bool {
    let mut left = vec![ty];
    let mut seen = Vec::new();
    while let Some(ty) = left.pop() {
        for word in ty
            .iter()
            .filter(|it| it.text().starts_with(char::is_uppercase) && !is_callbacks_argument(*it))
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

/// Whether this word of a type is in the brackets of `Fn(..)` or `fn(..)`.
fn is_callbacks_argument(word: Word<'_>) -> bool {
    word.brackets_around()
        .any(|it| is_among(it.at(-1), "fn Fn FnMut FnOnce"))
}
