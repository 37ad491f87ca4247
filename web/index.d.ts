export { Engine, HeadcountError } from "./types/slim.js";
export type { Data, DataStream } from "./types/chunks.js";
export type { FolderEntry } from "./types/folder.js";
export type { FollowOptions } from "./types/follow.js";
export type { ModuleSource } from "./types/module.js";
export type * from "./generated/api.js";
