// HTTP requests with any headers, which fetch does not allow.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

/** @typedef {{token?: string, body?: string | object, method?: string, headers?: Record<string, string>, ca?: string}} Options */

/**
 * Returns when the response's headers have come. With a body it is a POST of JSON.
 * @param {string} url
 * @param {Options} options
 * @returns {Promise<http.IncomingMessage>}
 */
export async function open(url, { token, body, method = body === undefined ? "GET" : "POST", headers, ca } = {}) {
  const all = {
    ...(token && { authorization: `Bearer ${token}` }),
    ...(body && { "content-type": "application/json" }),
    ...headers,
  };
  const request = url.startsWith("https:")
    ? https.request(url, { method, headers: all, ca, servername: "platy.test" })
    : http.request(url, { method, headers: all });
  request.end(typeof body === "object" ? JSON.stringify(body) : body);
  return (await once(request, "response"))[0];
}

/**
 * @param {string} url
 * @param {Options} [options]
 */
export async function send(url, options) {
  const response = await open(url, options);
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

/**
 * The parts of the address that `platy ui` prints.
 * @param {string} url
 */
export function partsOf(url) {
  const { origin, searchParams } = new URL(url);
  return { origin, token: searchParams.get("token") ?? "" };
}
