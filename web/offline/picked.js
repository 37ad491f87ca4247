// What a person drops, pastes or opens: text, a file, several, or folders.

/**
 * Files by their paths. `folder` is set if all lie in one, and the paths are then within it.
 * @typedef {{ folder?: string, files: [string, File][] }} Picked
 */

/**
 * @param {Iterable<File>} files
 * @returns {Picked}
 */
export function fromFiles(files) {
  return gathered(Array.from(files, (file) => [file.webkitRelativePath || file.name, file]));
}

/**
 * Whether text is a manifest or a dump, or a piece of one, and not something to search for.
 * @param {string} text
 */
export const isDocument = (text) => /^(\[\s*)?\{.*:|[\r\n]|\bapiVersion\W*:/.test(text.trim());

/**
 * Call it within the event, after which the browser empties the transfer.
 * @param {DataTransfer} transfer
 * @returns {Promise<Picked>}
 */
export async function fromDrop(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return fromFiles(transfer.files);
  const files = (await Promise.all(entries.map(filesIn))).flat();
  if (files.length === 0) throw new Error("there is no file in it");
  return gathered(files);
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<[string, File][]>}
 */
async function filesIn(entry) {
  if (entry.isFile) {
    /** @type {File} */
    const file = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return found.flat();
    // The core wants nothing of a hidden folder, and `.git` is large.
    const wanted = batch.filter((child) => child.isFile || !child.name.startsWith("."));
    found.push(...(await Promise.all(wanted.map(filesIn))));
  }
}

/**
 * @param {[string, File][]} files
 * @returns {Picked}
 */
function gathered(files) {
  const folder = files[0]?.[0].split("/")[0] ?? "";
  if (!files.every(([path]) => path.startsWith(`${folder}/`))) return { files };
  return { folder, files: files.map(([path, file]) => [path.slice(folder.length + 1), file]) };
}
