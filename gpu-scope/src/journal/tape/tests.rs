use proptest::{collection::vec, option, prelude::*, sample::select};

use super::*;
use crate::tests::seeded;

fn opening() -> impl Strategy<Value = Opening> {
    let id = || any::<NonZeroU64>();
    let plan = prop_oneof![
        (any::<u32>(), 1..=32_u32).prop_map(|(slot, stride)| Plan::Measure { slot, stride }),
        select(Timing::ALL).prop_map(Plan::Untimed),
    ];
    let shown = select(&[Shown::Whole, Shown::WithoutTime][..]);
    let rest = any::<(u32, [u8; 3], u8, u64, Option<u64>, Option<u64>)>();
    (id(), option::of(id()), option::of(id()), plan, shown, rest).prop_map(
        |(id, parent, path, plan, shown, (site, [r, g, b], cover, start, bytes, items))| Opening {
            id: ScopeId(id),
            parent: parent.map(ScopeId),
            parent_path: path.map(PathKey),
            site: SiteId(site),
            color: Color::rgb(r, g, b),
            plan,
            shown,
            is_covered: cover & 1 != 0,
            is_summed: cover & 2 != 0,
            start,
            bytes,
            items,
        },
    )
}

fn closing() -> impl Strategy<Value = Closing> {
    let failure = option::weighted(0.2, select(Timing::ALL));
    (0..u64::MAX, failure).prop_map(|(at, failure)| Closing { at, failure })
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn scopes_come_back_as_written_across_stretches_and_tapes(
        scopes in vec((opening(), "|\\PC{1,63}|x{255}", option::of(closing())), 0..400),
    ) {
        let (mut writer, mut cursor) = (TapeWriter::default(), Cursor::default());
        let (mut stretches, mut spots) = (Vec::new(), Vec::new());
        for (opening, name, _) in &scopes {
            let words = words_needed(opening, name).unwrap();
            if !cursor.has_room(words) {
                stretches.push(writer.reserve(&mut cursor, words));
            }
            spots.push(cursor.write(opening, name, words).unwrap());
        }
        for ((_, _, closing), spot) in scopes.iter().zip(spots) {
            closing.inspect(|&closing| writer.close(spot, closing));
        }

        let entries: Vec<_> = stretches.iter().flat_map(Stretch::entries).collect();
        prop_assert_eq!(entries.len(), scopes.len());
        for (entry, (mut opening, name, closing)) in entries.into_iter().zip(scopes) {
            if let Some(reason) = closing.and_then(|closing| closing.failure) {
                opening.plan = Plan::Untimed(reason);
            }
            prop_assert_eq!(entry.opening(), opening);
            prop_assert_eq!(entry.formatted_name(&mut NameBuffer::default()).to_owned(), name);
            prop_assert_eq!(entry.end(), closing.map(|closing| closing.at));
        }
    }
}
