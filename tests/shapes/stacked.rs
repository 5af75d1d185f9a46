//! Bodies that other attributes have rewritten, and recorders behind a trait.

use std::{future::ready, pin::Pin};

use async_trait::async_trait;
use gpu_scope::gpu_scope;
use pollster::block_on;
use support::gpu::Gpu;
use wgpu::{CommandEncoder, util::RenderEncoder};

use crate::{check_on, leaf};

type Boxed<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

struct Frame<'a>(&'a mut CommandEncoder);

#[test]
fn async_trait_with_another_attribute_between() {
    #[async_trait]
    trait Stage {
        async fn given(&self, encoder: &mut CommandEncoder);
        async fn own(&mut self);
        async fn idle(&self, encoder: &mut CommandEncoder);
    }
    #[async_trait]
    impl Stage for Frame<'_> {
        #[profiling_procmacros::function]
        #[gpu_scope]
        async fn given(&self, encoder: &mut CommandEncoder) {
            ready(()).await;
            leaf(encoder);
        }

        #[profiling_procmacros::function]
        #[gpu_scope(on = self.0)]
        async fn own(&mut self) {
            ready(()).await;
            leaf(self.0);
        }

        #[gpu_scope]
        async fn idle(&self, _encoder: &mut CommandEncoder) {}
    }
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder| {
        gpu.submit(|other| block_on(Frame(encoder).given(other)));
        block_on(Frame(encoder).own());
        gpu.submit(|other| block_on(Frame(encoder).idle(other)));
    };
    check_on(record, &["given", "  leaf", "own", "  leaf", "idle"]);
}

/// The bodies are shaped as `tracing::instrument(err)` leaves them.
#[test]
#[allow(
    clippy::redundant_closure_call,
    clippy::needless_match,
    clippy::used_underscore_binding
)]
fn a_body_that_was_moved_into_a_closure_or_a_future() {
    struct Frame<'a>(&'a mut CommandEncoder);
    impl Frame<'_> {
        #[gpu_scope(on = self.0)]
        fn plain(&mut self) -> Result<(), String> {
            let __tracing_attr_span = ();
            match (move || {
                leaf(self.0);
                Ok(())
            })() {
                Ok(x) => Ok(x),
                Err(e) => Err(e),
            }
        }

        #[gpu_scope(on = self.0)]
        async fn suspending(&mut self) {
            let __tracing_attr_span = ();
            let future = async move {
                ready(()).await;
                leaf(self.0);
            };
            future.await;
        }
    }
    #[gpu_scope]
    fn shadowed(e: &mut CommandEncoder) -> Result<u8, std::num::ParseIntError> {
        leaf(e);
        match "1".parse() {
            Ok(x) => Ok(x),
            Err(e) => Err(e),
        }
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        Frame(encoder).plain().unwrap();
        block_on(Frame(encoder).suspending());
        shadowed(encoder).unwrap();
    };
    let tree = [
        "plain",
        "  leaf",
        "suspending",
        "  leaf",
        "shadowed",
        "  leaf",
    ];
    check_on(record, &tree);
}

#[test]
fn statements_before_a_future() {
    #[gpu_scope("late {level}")]
    fn late<'a>(encoder: &'a mut CommandEncoder, text: &str, level: u32) -> Boxed<'a> {
        let text = text.to_owned();
        let future = async move {
            encoder.insert_debug_marker(&ready(text).await);
            leaf(encoder);
        };
        Box::pin(future)
    }
    #[gpu_scope]
    fn early(encoder: &mut CommandEncoder) -> Boxed<'static> {
        leaf(encoder);
        Box::pin(async move { ready(()).await })
    }
    #[gpu_scope]
    fn both(encoder: &mut CommandEncoder) -> Boxed<'_> {
        encoder.insert_debug_marker("work");
        Box::pin(async move { encoder.insert_debug_marker("work") })
    }
    let record = |_: &Gpu, encoder: &mut CommandEncoder| {
        block_on(late(encoder, "work", 1));
        block_on(early(encoder));
        block_on(both(encoder));
    };
    let tree = ["late 1", "  leaf", "early", "  leaf", "both: out-of-reach"];
    check_on(record, &tree);
}

#[test]
fn a_render_pass_or_a_bundle_behind_render_encoder() {
    #[gpu_scope]
    fn opaque<'a>(target: &mut impl RenderEncoder<'a>) {
        generic(target);
    }
    #[gpu_scope]
    fn generic<'a, R: RenderEncoder<'a> + ?Sized>(_target: &mut R) {}
    #[gpu_scope]
    fn erased(_target: &mut dyn RenderEncoder<'_>) {}
    let record = |gpu: &Gpu, encoder: &mut CommandEncoder| {
        let format = wgpu::TextureFormat::Rgba8Unorm;
        let target = gpu.pixel();
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target,
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations::default(),
            })],
            ..Default::default()
        });
        opaque(&mut pass);
        erased(&mut pass);
        let options = wgpu::RenderBundleEncoderDescriptor {
            color_formats: &[Some(format)],
            sample_count: 1,
            ..Default::default()
        };
        generic(&mut gpu.device.create_render_bundle_encoder(&options));
    };
    let tree = [
        "opaque",
        "  generic",
        "erased: out-of-reach",
        "generic: nothing-timed",
    ];
    check_on(record, &tree);
}
