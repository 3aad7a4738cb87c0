//! Lists the data files of a zip archive.

use std::fs::{self, File};
use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use basketry_core::{Result, ResultExt, ensure};
use zip::ZipArchive;

use crate::limits;

/// A workbook is also a zip archive, with one of these entries.
const WORKBOOK_ENTRIES: [&str; 4] = ["[Content_Types].xml", "xl/workbook.xml", "xl/workbook.bin", "mimetype"];
const DOCUMENT_NAMES: [&str; 5] = ["readme", "license", "licence", "copying", "thumbs"];
const DOCUMENT_EXTENSIONS: [&str; 10] = ["md", "pdf", "html", "htm", "doc", "docx", "png", "jpg", "jpeg", "names"];

/// A file in an archive. Clones of the archive share its bytes and its directory.
#[derive(Clone)]
pub struct Member {
    pub archive: ZipArchive<Cursor<Arc<[u8]>>>,
    pub index: usize,
    pub name: String,
}

/// Returns the data files in name order, or `None` if `path` is not an archive of files.
pub fn list_members(path: &Path) -> Result<Option<Vec<Member>>> {
    let mut signature = [0; 4];
    let file = File::open(path).and_then(|mut file| file.read_exact(&mut signature).map(|()| file));
    let archive = file.ok().filter(|_| signature == *b"PK\x03\x04").and_then(|file| ZipArchive::new(file).ok());
    if archive.is_none_or(|archive| WORKBOOK_ENTRIES.iter().any(|name| archive.index_for_name(name).is_some())) {
        return Ok(None);
    }
    let limit = limits::MAX_IN_MEMORY_BYTES;
    ensure!(fs::metadata(path)?.len() < limit, "it exceeds the limit of {} GB for a zip file; extract it", limit >> 30);
    let archive = ZipArchive::new(Cursor::new(Arc::from(fs::read(path)?))).convert_error()?;
    let names =
        archive.file_names().map(|name| name.map(String::from)).collect::<Result<Vec<_>, _>>().convert_error()?;
    let data_files = names.into_iter().enumerate().filter(|(_, name)| is_data_file(name));
    let mut members = Vec::from_iter(data_files.map(|(index, name)| Member { archive: archive.clone(), index, name }));
    ensure!(!members.is_empty(), "the zip file holds no data file");
    members.sort_by(|first, second| first.name.cmp(&second.name));
    Ok(Some(members))
}

fn is_data_file(name: &str) -> bool {
    let name = name.to_lowercase();
    let file_name = name.rsplit('/').next().unwrap_or_default();
    let (stem, extension) = file_name.rsplit_once('.').unwrap_or((file_name, ""));
    let is_hidden = name.split('/').any(|part| part.is_empty() || part.starts_with(['.', '_']));
    !is_hidden && !DOCUMENT_NAMES.contains(&stem) && !DOCUMENT_EXTENSIONS.contains(&extension)
}
