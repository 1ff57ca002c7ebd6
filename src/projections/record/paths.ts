const ABSOLUTE = /^(?:[/~]|[a-z]:)/i;
/** What `normalize` would change. */
const UNTIDY = /\\|\/\/|(?:^|\/)\.\.?(?:\/|$)|\/$|^\/?[a-z]:/;

function normalize(path: string): string {
  if (!UNTIDY.test(path)) return path;
  const slashed = path.replaceAll("\\", "/");
  const parts: string[] = [];
  for (const part of slashed.split("/")) {
    if (part === ".." && parts.length > 0 && parts.at(-1) !== "..") parts.pop();
    else if (part !== "." && part !== "") parts.push(part);
  }
  return (slashed.startsWith("/") ? "/" : "") + parts.join("/").replace(/^[a-z]:/, (drive) => drive.toUpperCase());
}

export function joinPath(folder: string, path: string): string {
  // Pi's tools take a path with the @ of a mention.
  const bare = path.replace(/^@/, "");
  return normalize(!folder || ABSOLUTE.test(bare) ? bare : `${folder}/${bare}`);
}

/** One spelling for each file: with forward slashes, and relative when it lies in the working directory. */
export function resolvePath(path: string, cwd = ""): string {
  const full = joinPath(cwd, path);
  const root = normalize(cwd).replace(/\/?$/, "/");
  return cwd && `${full}/`.startsWith(root) ? full.slice(root.length) : full;
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** Whether two resolved paths may be one file. A session may not say where it ran, and then only the ends compare. */
export function mayBeSame(one: string, other: string): boolean {
  if (one.length < other.length) return mayBeSame(other, one);
  return one === other || (one.endsWith(other) && one.at(-other.length - 1) === "/" && ABSOLUTE.test(one));
}

const GLOB_PARTS: Record<string, string> = { "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };

/** As in .gitignore: a pattern may start in any folder, and one that names a folder takes all that is in it. */
export function matchesPattern(path: string, pattern: string): boolean {
  const source = normalize(pattern).replace(/\*\*\/?|[*?]|[^\w/]/g, (part) => GLOB_PARTS[part] ?? `\\${part}`);
  return source !== "" && new RegExp(`(?:^|/)${source}(?:$|/)`).test(path);
}
