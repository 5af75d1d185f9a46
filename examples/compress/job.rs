//! One run over the input: hands out its blocks, and writes out what the GPU made of them.

use std::io::{BufRead, Read, Write};

use anyhow::{Context, Result};
use indicatif::ProgressBar;

use crate::{
    gzip::Gzip,
    plan::{BLOCK, Block, WINDOW},
};

pub struct Job<'a> {
    input: &'a mut dyn BufRead,
    output: &'a mut dyn Write,
    progress: &'a ProgressBar,
    effort: f32,
    gzip: Gzip,
    history: Vec<u8>,
    finished: bool,
    pub bytes_read: u64,
    pub bytes_written: u64,
}

impl<'a> Job<'a> {
    pub fn new(
        input: &'a mut dyn BufRead,
        output: &'a mut dyn Write,
        progress: &'a ProgressBar,
        effort: f32,
    ) -> Self {
        Self {
            input,
            output,
            progress,
            effort,
            gzip: Gzip::new(),
            history: Vec::new(),
            finished: false,
            bytes_read: 0,
            bytes_written: 0,
        }
    }

    /// An empty input has one block too.
    pub fn next_block(&mut self) -> Result<Option<Block>> {
        if self.finished {
            return Ok(None);
        }
        let mut data = Vec::with_capacity(BLOCK as usize);
        let read = self.input.take(BLOCK.into()).read_to_end(&mut data);
        let rest = read.and_then(|_| self.input.fill_buf());
        self.finished = rest.context("cannot read the input")?.is_empty();

        let tail = data[data.len().saturating_sub(WINDOW as usize)..].to_vec();
        Ok(Some(Block {
            history: std::mem::replace(&mut self.history, tail),
            data,
            is_last: self.finished,
            effort: self.effort,
        }))
    }

    pub fn write_block(&mut self, block: &Block, gpu_output: &[u8]) -> Result<()> {
        let bytes = self.gzip.frame(block, gpu_output);
        let written = self.output.write_all(&bytes);
        written.context("cannot write the output")?;
        self.bytes_read += block.size();
        self.bytes_written += bytes.len() as u64;
        self.progress.inc(block.size());
        Ok(())
    }
}
