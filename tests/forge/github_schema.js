// GitHub's own description of its REST API, to hold the fake and Platy's requests to.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

import Ajv from "ajv";

const description = createRequire(import.meta.url)("@octokit/openapi/generated/api.github.com.json");

function resolve(node) {
  if (!node?.$ref) return node;
  const keys = node.$ref.split("/").slice(1);
  return resolve(keys.reduce((parent, key) => parent[key], description));
}

// OpenAPI's `nullable` in the words of JSON Schema, with references followed.
function plain(node) {
  const { nullable, properties, items, ...rest } = resolve(node);
  const schema = { ...rest };
  if (items) schema.items = plain(items);
  if (properties) schema.properties = Object.fromEntries(Object.entries(properties).map(([k, v]) => [k, plain(v)]));
  if (typeof rest.additionalProperties === "object") schema.additionalProperties = plain(rest.additionalProperties);
  for (const key of ["allOf", "anyOf", "oneOf"]) if (rest[key]) schema[key] = rest[key].map(plain);
  return nullable ? { anyOf: [{ type: "null" }, schema], wasNullable: true } : schema;
}

const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });

// `value` with whatever else the schema requires. A key that the schema lacks is an error, so the
// fake can say nothing that GitHub does not.
function filled(schema, value, where) {
  if (schema.wasNullable) return (value ?? null) === null ? null : filled(schema.anyOf[1], value, where);
  if (schema.allOf) {
    const properties = Object.assign({}, ...schema.allOf.map((part) => part.properties));
    return filled({ properties, required: schema.allOf.flatMap((part) => part.required ?? []) }, value, where);
  }
  for (const choice of schema.oneOf ?? schema.anyOf ?? []) {
    try {
      const whole = filled(choice, value, where);
      if (ajv.validate(choice, whole)) return whole;
    } catch {
      // Another choice may fit.
    }
  }
  if (schema.type === "array") return (value ?? []).map((entry) => filled(schema.items, entry, where));
  if (!schema.properties) {
    const blank = { string: "", integer: 0, number: 0, boolean: false, object: {} };
    return value ?? schema.enum?.[0] ?? blank[schema.type];
  }
  assert.equal(typeof (value ?? {}), "object", where);
  const keys = new Set([...(schema.required ?? []), ...Object.keys(value ?? {})]);
  const entries = [...keys].map((key) => {
    assert.ok(schema.properties[key], `GitHub has no ${where}.${key}`);
    return [key, filled(schema.properties[key], value?.[key], `${where}.${key}`)];
  });
  return Object.fromEntries(entries);
}

const schemas = new Map();

function schemaOf(holder) {
  const schema = resolve(holder)?.content?.["application/json"]?.schema;
  if (schema && !schemas.has(schema)) schemas.set(schema, plain(schema));
  return schemas.get(schema);
}

function operationOf(route) {
  const [method, path] = route.split(" ");
  return description.paths[path]?.[method.toLowerCase()] ?? assert.fail(`GitHub has no ${route}`);
}

export function checkRequest(route, url, body) {
  const operation = operationOf(route);
  for (const [name, value] of url.searchParams) {
    const parameter = operation.parameters.map(resolve).find((each) => each.in === "query" && each.name === name);
    assert.ok(parameter, `${route} takes no ${name}`);
    assert.ok(parameter.schema.enum?.includes(value) ?? true, `${route} takes no ${name}=${value}`);
  }
  if (!body) return assert.ok(!operation.requestBody?.required, `${route} needs a body`);
  const schema = schemaOf(operation.requestBody);
  assert.ok(ajv.validate(schema, body), `${route}: ${ajv.errorsText()}`);
  filled(schema, body, route);
}

export function wholeReply(route, status, reply) {
  const response = operationOf(route).responses[status] ?? assert.fail(`${route} never answers ${status}`);
  const schema = schemaOf(response);
  if (!schema) return "";
  const whole = filled(schema, reply, route);
  assert.ok(ajv.validate(schema, whole), `${route}: ${ajv.errorsText()}`);
  return whole;
}
