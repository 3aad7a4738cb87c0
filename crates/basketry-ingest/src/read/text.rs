//! Reads text in any encoding as blocks of complete rows, for parallel parsing.

use std::io::Read;

use basketry_core::{Error, Result, bail};
use encoding_rs::{Encoding, UTF_8};
use memchr::{memchr2_iter, memrchr2};

use super::decoder::decode_to_utf8;
use crate::cell_batch::create_line_error;
use crate::limits;
use crate::source::{Stream, describe_read_error};

/// Small enough that a block and its cells stay in a core's private cache.
const BLOCK_BYTES: usize = 256 << 10;

const COMMON_ENCODINGS: &str = "Arabic windows-1256, Baltic windows-1257, Central European windows-1250, \
    Chinese gbk (simplified) or big5 (traditional), Cyrillic windows-1251, Greek windows-1253, Hebrew windows-1255, \
    Japanese shift_jis, Korean euc-kr, Thai windows-874, Turkish windows-1254, Vietnamese windows-1258, \
    Western European windows-1252";

/// Checks that decoded text was valid in its source encoding.
#[derive(Clone, Copy)]
pub struct EncodingValidator(&'static Encoding);

impl EncodingValidator {
    pub fn check(self, bytes: &[u8]) -> Result<()> {
        let Err(error) = simdutf8::compat::from_utf8(bytes) else { return Ok(()) };
        let message = format!(
            "the text is not valid {}; name the file's encoding with --encoding (--lookup-encoding for a lookup table). \
             Common names: {COMMON_ENCODINGS}",
            self.0.name()
        );
        Err(create_line_error(find_line_ends(&bytes[..error.valid_up_to()]).count() as u32, message))
    }
}

/// Returns the offset just after each LF, CRLF or CR.
pub fn find_line_ends(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr2_iter(b'\n', b'\r', bytes).filter(|&offset| !bytes[offset..].starts_with(b"\r\n")).map(|offset| offset + 1)
}

/// Returns the offset just after the last line end that starts before `limit`. More text may follow `bytes`.
pub fn find_last_line_end(bytes: &[u8], limit: usize) -> Option<usize> {
    // The last byte is excluded, since it could be the first half of a CRLF.
    let end = memrchr2(b'\n', b'\r', &bytes[..limit.min(bytes.len().checked_sub(1)?)])?;
    Some(end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")))
}

pub struct TextReader<'a> {
    reader: Box<dyn Read + Send + 'a>,
    buffer: Vec<u8>,
    is_at_end: bool,
    pub validator: EncodingValidator,
}

impl<'a> TextReader<'a> {
    /// A byte-order mark overrides `encoding`.
    pub fn new(stream: Stream<'a>, encoding: Option<&'static Encoding>) -> Self {
        let (encoding, bom_length) = Encoding::for_bom(stream.prefix()).unwrap_or((encoding.unwrap_or(UTF_8), 0));
        let reader = decode_to_utf8(stream.skip_prefix(bom_length).into_reader(), encoding);
        Self { reader, buffer: Vec::new(), is_at_end: false, validator: EncodingValidator(encoding) }
    }

    fn read_more(&mut self) -> Result<()> {
        let buffered_count = self.buffer.len();
        if buffered_count >= limits::MAX_LINE_BYTES {
            let limit = limits::MAX_LINE_BYTES >> 20;
            let message = format!("the line is longer than the limit of {limit} MB, or a quote on it is not closed");
            return Err(create_line_error(0, message));
        }
        let requested_count = buffered_count.max(BLOCK_BYTES).min(limits::MAX_LINE_BYTES - buffered_count);
        self.buffer.reserve(requested_count + 1);
        let mut reader = self.reader.by_ref().take(requested_count as u64);
        let read_count = reader.read_to_end(&mut self.buffer).map_err(describe_read_error)?;
        self.is_at_end = read_count < requested_count;
        Ok(())
    }

    /// Returns up to `line_count` complete, validated lines from the start, without consuming them.
    pub fn peek_lines(&mut self, line_count: usize) -> Result<&[u8], Error> {
        let count_lines = |text: &Self| find_line_ends(&text.buffer).take(line_count).count();
        while !self.is_at_end
            && (count_lines(self) == 0
                || count_lines(self) < line_count && self.buffer.len() < limits::MAX_LINE_BYTES / 8)
        {
            self.read_more()?;
        }
        let is_complete = self.is_at_end && count_lines(self) < line_count;
        let end = find_line_ends(&self.buffer).take(line_count).last().filter(|_| !is_complete);
        let head = &self.buffer[..end.unwrap_or(self.buffer.len())];
        if head[..find_line_ends(head).next().unwrap_or(head.len())].contains(&0) {
            let hint = "if it is UTF-16 without a byte-order mark, add --encoding utf-16le";
            bail!("this is not text, Parquet, a workbook or sas7bdat; {hint}");
        }
        self.validator.check(head)?;
        Ok(head)
    }

    /// Returns the text in unvalidated blocks, each of which ends at a row boundary.
    pub fn into_blocks(
        mut self,
        find_row_boundary: impl Fn(&[u8]) -> Option<usize>,
    ) -> impl Iterator<Item = Result<Vec<u8>>> {
        std::iter::from_fn(move || {
            loop {
                if self.is_at_end {
                    return (!self.buffer.is_empty()).then(|| Ok(std::mem::take(&mut self.buffer)));
                }
                if let Some(end) = find_row_boundary(&self.buffer) {
                    let rest = self.buffer.split_off(end);
                    return Some(Ok(std::mem::replace(&mut self.buffer, rest)));
                }
                if let Err(error) = self.read_more() {
                    (self.is_at_end, self.buffer) = (true, Vec::new());
                    return Some(Err(error));
                }
            }
        })
    }
}
