use proptest::{collection::vec, prelude::*, sample::Index};

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Dirty,
    Reset,
    Held,
}

proptest! {
    #![proptest_config(crate::tests::seeded(64))]

    #[test]
    fn a_lease_is_reset_is_nobody_elses_and_fails_only_when_there_is_no_room(
        steps in vec((1..=64_u32, 0..192_u32, any::<Option<Index>>(), any::<bool>()), 600),
    ) {
        let mut slots = Slots::default();
        slots.add_set();
        slots.add_set();
        let mut states = vec![State::Dirty; 2 * SET_SIZE as usize];
        let mut leases: Vec<Range<u32>> = Vec::new();
        let at = |slots: &Range<u32>| slots.start as usize..slots.end as usize;
        for (least, more, returned, returns) in steps {
            if let Some(index) = returned.filter(|_| returns && !leases.is_empty()) {
                let lease = leases.swap_remove(index.index(leases.len()));
                states[at(&lease)].fill(State::Dirty);
                slots.give_back(lease);
            }
            let reset = |block: Range<u32>| {
                assert!(!states[at(&block)].contains(&State::Held));
                states[at(&block)].fill(State::Reset);
            };
            let Some(lease) = slots.lease(least, least + more, reset) else {
                let sets = states.chunks(SET_SIZE as usize);
                let gaps = sets.flat_map(|set| set.split(|&state| state == State::Held));
                prop_assert!(gaps.map(<[_]>::len).max() < Some(least as usize));
                continue;
            };
            prop_assert!((least..=least + more).contains(&(lease.len() as u32)));
            prop_assert_eq!(lease.start / SET_SIZE, (lease.end - 1) / SET_SIZE);
            prop_assert!(states[at(&lease)].iter().all(|&state| state == State::Reset));
            states[at(&lease)].fill(State::Held);
            leases.push(lease);
        }
    }
}
