//! The passes that began through our hands, for the scopes that open in them, on any thread.
//!
//! Nobody sees a pass end. But an encoder has one pass open at a time, so a pass is forgotten when the
//! next begins on its encoder, or when the encoder's commands have run or been dropped.

use std::sync::{Arc, LazyLock, Weak};

use rustc_hash::FxHashMap;

use super::{Commands, Key, KeyPin, Place, rules::Lineage, stack::OpenScope};
use crate::{hub::Token, id::ScopeId, lock::Lock};

/// Several tables, so that threads seldom contend.
static KNOWN: LazyLock<[Lock<FxHashMap<Key, KnownPass>>; 16]> = LazyLock::new(Default::default);

/// What the scopes in a pass need to know of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct KnownPass {
    /// When it began, and an id that orders it among its thread's scopes of the same moment.
    pub began: (u64, ScopeId),
    pub encoder: Option<Key>,
    pub run_key: Key,
    /// `None` for a pass that is not recorded.
    pub lineage: Option<Lineage>,
    pub is_labelled: bool,
    pub is_multiview: bool,
}

impl KnownPass {
    /// An unlabelled pass is no parent.
    pub fn as_parent(&self) -> Option<Lineage> {
        self.lineage.filter(|_| self.is_labelled)
    }

    pub fn began_inside(&self, scope: &OpenScope) -> bool {
        let (start, id) = self.began;
        (scope.start, scope.lineage.id) < (start, Some(id))
    }
}

pub(super) fn find(place: Place) -> Option<KnownPass> {
    let Place::Pass(key) = place else {
        return None;
    };
    table_of(key).lock().get(&key).copied()
}

fn table_of(pass: Key) -> &'static Lock<FxHashMap<Key, KnownPass>> {
    &KNOWN[pass.0 as usize % KNOWN.len()]
}

/// A pass's place in the tables, which it gives up as this is dropped.
struct Listing(Key);

impl Drop for Listing {
    fn drop(&mut self) {
        table_of(self.0).lock().remove(&self.0);
    }
}

/// The encoder on which this thread last began a pass, and that pass's listing.
#[derive(Default)]
pub(super) struct LatestPass {
    encoder: Option<Key>,
    _pin: KeyPin,
    listing: Weak<Lock<Listing>>,
}

impl LatestPass {
    /// `encoder` is given where it is certain.
    pub fn add(
        &mut self,
        pass: &mut impl Commands,
        known: KnownPass,
        encoder: Option<Key>,
        pin: KeyPin,
    ) {
        let Place::Pass(key) = pass.place() else {
            return;
        };
        table_of(key).lock().insert(key, known);
        let is_same_encoder = encoder.is_some() && encoder == self.encoder;
        if let Some(listing) = self.listing.upgrade().filter(|_| is_same_encoder) {
            *listing.lock() = Listing(key);
            return;
        }
        let listing = Arc::new(Lock::new(Listing(key)));
        *self = Self {
            encoder,
            _pin: pin,
            listing: Arc::downgrade(&listing),
        };
        pass.watch(Token::keeping(listing));
    }
}
