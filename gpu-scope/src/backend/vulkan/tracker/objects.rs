//! What the tracker knows of a device's pipelines, images, semaphores and render passes.

use std::sync::Arc;

use ash::vk;
use rustc_hash::{FxHashMap, FxHashSet};

use super::formats;
use crate::lock::Lock;

pub(crate) struct Objects {
    pipelines: Lock<FxHashMap<vk::Pipeline, Pipeline>>,
    /// How many pipelines each entry point has had.
    entry_points: Lock<FxHashMap<String, u32>>,
    timeline_semaphores: Lock<FxHashSet<vk::Semaphore>>,
    formats: Lock<FxHashMap<vk::Image, vk::Format>>,
    /// `None` where the multiview feature is off, and so all render passes are such.
    single_view_passes: Option<Lock<FxHashSet<vk::RenderPass>>>,
}

#[derive(Default)]
struct Pipeline {
    /// Its entry point, numbered.
    default_name: Option<Arc<str>>,
    name: Option<Arc<str>>,
}

impl Objects {
    pub fn new(has_multiview: bool) -> Self {
        Self {
            pipelines: Lock::default(),
            entry_points: Lock::default(),
            timeline_semaphores: Lock::default(),
            formats: Lock::default(),
            single_view_passes: has_multiview.then(Lock::default),
        }
    }

    /// Pipelines often share an entry point, so all but the first get a number. Counting them as they are
    /// made gives the same names in every run.
    pub fn add_pipeline(&self, handle: vk::Pipeline, entry_point: String) {
        let mut counts = self.entry_points.lock();
        let number = counts.entry(entry_point.clone()).or_default();
        *number += 1;
        let default_name = match *number {
            _ if entry_point.is_empty() => None,
            1 => Some(entry_point.into()),
            number => Some(format!("{entry_point} ({number})").into()),
        };
        let pipeline = Pipeline {
            default_name,
            name: None,
        };
        self.pipelines.lock().insert(handle, pipeline);
    }

    pub fn remove_pipeline(&self, handle: vk::Pipeline) {
        self.pipelines.lock().remove(&handle);
    }

    /// # Safety
    ///
    /// `info` is valid.
    pub unsafe fn note_name(&self, info: &vk::DebugUtilsObjectNameInfoEXT<'_>) {
        if info.object_type != vk::ObjectType::PIPELINE || info.object_handle == 0 {
            return;
        }
        // SAFETY: by the caller's promise.
        let name = unsafe { info.object_name_as_c_str() }.filter(|name| !name.is_empty());
        let name = name.map(|name| name.to_string_lossy().into());
        let handle = vk::Handle::from_raw(info.object_handle);
        self.pipelines.lock().entry(handle).or_default().name = name;
    }

    pub fn pipeline_name(&self, handle: vk::Pipeline) -> Option<Arc<str>> {
        let pipelines = self.pipelines.lock();
        let pipeline = pipelines.get(&handle)?;
        pipeline
            .name
            .as_ref()
            .or(pipeline.default_name.as_ref())
            .cloned()
    }

    pub fn note_semaphore(&self, handle: vk::Semaphore, is_timeline: bool) {
        if is_timeline {
            self.timeline_semaphores.lock().insert(handle);
        } else {
            self.timeline_semaphores.lock().remove(&handle);
        }
    }

    pub fn is_timeline(&self, handle: vk::Semaphore) -> bool {
        self.timeline_semaphores.lock().contains(&handle)
    }

    pub fn add_image(&self, handle: vk::Image, format: vk::Format) {
        self.formats.lock().insert(handle, format);
    }

    pub fn remove_image(&self, handle: vk::Image) {
        self.formats.lock().remove(&handle);
    }

    /// The bytes in these regions of an image. A swapchain's images are not known.
    pub fn bytes_in(
        &self,
        image: vk::Image,
        regions: impl Iterator<Item = (vk::ImageSubresourceLayers, vk::Extent3D)>,
    ) -> Option<u64> {
        let format = *self.formats.lock().get(&image)?;
        regions
            .map(|(part, extent)| formats::copied_bytes(format, &part, extent))
            .sum()
    }

    pub fn note_render_pass(&self, pass: vk::RenderPass, is_single_view: bool) {
        if let Some(passes) = &self.single_view_passes {
            if is_single_view {
                passes.lock().insert(pass);
            } else {
                passes.lock().remove(&pass);
            }
        }
    }

    /// True too for one that was made out of our sight.
    pub fn may_be_multiview(&self, pass: vk::RenderPass) -> bool {
        self.single_view_passes
            .as_ref()
            .is_some_and(|passes| !passes.lock().contains(&pass))
    }
}
