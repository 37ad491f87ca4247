//! Many named files, of which the session chooses what to read and how.

use serde::{Deserialize, Serialize};

use super::input::start;
use crate::folder::Folder;
use crate::upload::Upload;
use crate::{Error, ErrorCode, Op, Session, StreamId};

/// Starts a folder, and gives up any earlier one. [`NextFile`] then asks for its files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OpenFolder {
    /// The folder's name, which goes before those of its files. Without one, the files at the top
    /// were picked by a person, and are read whatever their names end in.
    pub name: Option<String>,
    /// The path of every file within the folder, with `/` between its parts.
    pub files: Vec<String>,
    /// Globs of files and folders to leave out.
    pub exclude: Vec<String>,
    /// Reads every file that is not excluded by itself, as [`Open`](super::Open) does.
    pub strict: bool,
}

impl Op for OpenFolder {
    type Answer = ();

    fn run(self, session: &mut Session) -> Result<(), Error> {
        session.folder = Some(Folder::new(self)?);
        Ok(())
    }
}

/// Opens the next file that the folder needs, or ends the folder and answers `None`. Feed the file
/// and [`Finish`](super::Finish) it before asking again. A file may be needed more than once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct NextFile {}

/// A file whose bytes are wanted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct FolderFile {
    /// Its place in [`OpenFolder::files`].
    pub index: u32,
    /// Where its bytes go.
    pub stream: StreamId,
}

impl Op for NextFile {
    type Answer = Option<FolderFile>;

    fn run(self, session: &mut Session) -> Result<Self::Answer, Error> {
        let bad_request = |message| Error::new(ErrorCode::BadRequest, message);
        let Some(folder) = &mut session.folder else {
            return Err(bad_request("no folder is open; send open-folder first"));
        };
        if folder
            .stream
            .is_some_and(|last| session.uploads.contains_key(&last))
        {
            return Err(bad_request(
                "the folder's last file is open; finish it first",
            ));
        }
        let Some(member) = folder.next() else {
            session.close_folder();
            return Ok(None);
        };
        let index = member.index as u32;
        let upload = Upload::in_folder(member, &session.engine.config().namespaces);
        let stream = start(session, upload)?;
        if let Some(folder) = &mut session.folder {
            folder.stream = Some(stream);
        }
        Ok(Some(FolderFile { index, stream }))
    }
}

/// What the files so far held that was not read, each as a line for people.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct LeftOut {}

impl Op for LeftOut {
    type Answer = Vec<String>;

    fn run(self, session: &mut Session) -> Result<Vec<String>, Error> {
        Ok(session.left_out.clone())
    }
}
