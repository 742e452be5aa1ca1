// The package in Node, Electron and their like.

/// <reference lib="esnext.disposable" preserve="true" />

import { node } from "./node.js";
import { runOn } from "./platform.js";

runOn(node);

export * from "./api.js";
