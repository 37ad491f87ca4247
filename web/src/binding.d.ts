// What wasm-bindgen makes of crates/js, so that types can be checked without a wasm build.

export class Binding {
  call(request: Uint8Array): unknown;
  feed(now: number, stream: number, bytes: Uint8Array): void;
  free(): void;
}

export default function init(options: { module_or_path: unknown }): Promise<unknown>;
