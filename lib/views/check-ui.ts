import type { McpViewOptions } from '../decorators/mcp-resource.decorator.js';
import { checkOptions, FLAG, listOf, NAMES, OBJECT, type Rule, TEXT } from '../utils/option-rules.js';

// A host writes these into a Content-Security-Policy, where a space, a quote or a semicolon would add to it.
const ORIGINS = listOf(
  "origins, such as 'https://api.example.com' or 'https://*.example.com'",
  (value) => typeof value === 'string' && /^(https?|wss?):\/\/[^\s;,'"]+$/.test(value),
);
const REQUEST: Rule = ['{}', OBJECT[1]];

type RulesOf<T> = Record<keyof NonNullable<T>, Rule>;

const UI_RULES: RulesOf<McpViewOptions> = {
  csp: OBJECT,
  permissions: OBJECT,
  domain: TEXT,
  prefersBorder: FLAG,
  availableDisplayModes: NAMES,
  preferredDisplayMode: TEXT,
};

const CSP_RULES: RulesOf<McpViewOptions['csp']> = {
  connectDomains: ORIGINS,
  resourceDomains: ORIGINS,
  frameDomains: ORIGINS,
  baseUriDomains: ORIGINS,
};

const PERMISSION_RULES: RulesOf<McpViewOptions['permissions']> = {
  camera: REQUEST,
  microphone: REQUEST,
  geolocation: REQUEST,
  clipboardWrite: REQUEST,
};

/** Throws on a mistake in `ui`. A host would ignore it, and show a view that silently loads nothing. */
export function checkUi(ui: McpViewOptions): void {
  checkOptions(ui, UI_RULES, 'ui.');
  checkOptions(ui.csp ?? {}, CSP_RULES, 'ui.csp.');
  checkOptions(ui.permissions ?? {}, PERMISSION_RULES, 'ui.permissions.');
}
