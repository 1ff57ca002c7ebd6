// The public entry point for extensions that start or link agents. It is JavaScript because an extension that Node
// loads by itself cannot import TypeScript from node_modules.

export const SHARING_REQUEST_CHANNEL = "pi-notes-compaction:context-sharing:request";
export const SHARING_AVAILABLE_CHANNEL = "pi-notes-compaction:context-sharing:available";

export function connectNotesContextSharing(pi) {
  let service;
  const stopListening = pi.events.on(SHARING_AVAILABLE_CHANNEL, (offer) => {
    if (offer?.protocol === 1) service = offer;
  });
  pi.events.emit(SHARING_REQUEST_CHANNEL, { protocol: 1 });
  return {
    get service() {
      return service;
    },
    dispose() {
      stopListening();
      service = undefined;
    },
  };
}
