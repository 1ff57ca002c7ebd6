import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { call } from "../harness.ts";
import { modelOf, registerScriptedModel } from "../scripted-model.ts";
import { startWithNeighbour } from "./neighbour.ts";

export const PCC_ROOT = fileURLToPath(new URL("./pi-codex-conversion", import.meta.url));
export const TOKEN = "secret-token-8f3a";

export const exec = (code) => call("exec", { code });
export const wait = (cell_id = "1") => call("wait", { cell_id });

/** Starts Pi with the stand-in for PCC installed as a package. `pi.pcc` steers it. */
export async function startWithPcc(options = {}) {
  const pcc = {
    canDeliver: true,
    accountId: "account-1",
    delivered: [],
    refreshes: 0,
    provider: ({ model }) => ({
      baseUrl: model.baseUrl,
      accountId: pcc.accountId,
      headers: { authorization: `Bearer ${TOKEN}` },
    }),
  };
  globalThis.pccStandIn = pcc;
  const pi = await startWithNeighbour({ ...options, piSettings: { packages: [PCC_ROOT] } });
  return Object.assign(pi, { pcc });
}

/** A notes service on loopback. `respond` may be replaced; by default each reply is unique, and oddly spaced. */
export async function startService() {
  const service = {
    requests: [],
    body: (number) => `{ "encrypted_output" :"CIPHER-${number}",\n"attachment_hint":"é" }`,
    respond: (response) => response.end(service.body(service.requests.length)),
    stop() {
      server.close();
      server.closeAllConnections();
    },
    /** As a machine that is offline sees it, without giving up the port. */
    goOffline() {
      service.respond = (response) => response.destroy();
    },
  };
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    service.requests.push({
      method: request.method,
      url: request.url,
      headers: request.headers,
      body: JSON.parse(body),
    });
    service.respond(response);
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(service.stop);
  return Object.assign(service, { url: `http://127.0.0.1:${server.address().port}/codex` });
}

/** Switches to a scripted model that has the Codex API's name, and the service as its base URL. */
export async function useCodexModel(pi, service) {
  const identity = { api: "openai-codex-responses", baseUrl: service.url };
  const registerProvider = (_name, config) => pi.neighbour.api.registerProvider("codex", { ...config, ...identity });
  registerScriptedModel({ registerProvider }, [{ id: "c1" }], (request) => {
    pi.requests.push(request);
    return pi.replies.shift();
  });
  await pi.session.setModel({ ...modelOf({ id: "c1" }), provider: "codex", ...identity });
}

export async function startRemote(options = {}, service = undefined) {
  const pi = await startWithPcc(options);
  pi.service = service ?? (await startService());
  await useCodexModel(pi, pi.service);
  return pi;
}
