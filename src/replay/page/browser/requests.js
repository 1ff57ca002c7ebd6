/** The message indexes of one request, and of the one before it. The format is in ../data.ts. */
export function messagesAt(pieces, index) {
  let request = [];
  let before = [];
  for (let at = 0; at <= index; at++) {
    const [first, ...rest] = pieces[at];
    if (at === index) before = [...request];
    const extendsLast = first[0] === 0 && first[1] === request.length && !rest.some(Array.isArray);
    if (extendsLast) for (const message of rest) request.push(message);
    else request = pieces[at].flatMap((piece) => (Array.isArray(piece) ? request.slice(...piece) : piece));
  }
  return { request, before };
}

/** Text by path, as the entries before this position left it. */
export function notesAt(noteEvents, position) {
  const notes = new Map();
  for (const { type, path, mode, text } of noteEvents.filter((event) => event.position < position)) {
    if (type === "notes_cleared") notes.clear();
    else notes.set(path, (mode === "append" ? (notes.get(path) ?? "") : "") + text);
  }
  return notes;
}

/** Gives each event the first request that followed it. One after the last request gets the number of requests. */
export function placeEvents(events, requests) {
  let request = 0;
  return events.map((event) => {
    while (request < requests.length && requests[request].position <= event.position) request++;
    return { ...event, request };
  });
}
