//! Devices of several wgpu versions in one process.

use gpu_scope::Trace;
use support::tree::{self, lines};

use super::{v27, v30, v31};

#[test]
fn three_versions_record_in_turn_and_their_traces_join() {
    let old = v27::each::Gpu::hooked();
    let common = v30::each::Gpu::hooked();
    let new = v31::each::Gpu::hooked();
    for _ in 0..2 {
        old.submit_scene();
        common.submit_scene();
        new.submit_scene();
    }

    let mut joined = Trace::default();
    for profiler in [&old.profiler, &common.profiler, &new.profiler] {
        assert!(profiler.capabilities().colors.is_available());
        joined.append(profiler.flush().unwrap());
    }
    assert_eq!(tree::names(&joined), lines(&v30::each::SCENE).repeat(6));
    assert!(joined.scopes().all(|scope| scope.timing().has_time()));
}
