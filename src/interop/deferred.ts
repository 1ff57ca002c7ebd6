// What is loaded only on a limited host, or once another agent or extension is involved.
export { limitedHost } from "./limited-host.ts";
export { newPeer } from "./peer-services.ts";
