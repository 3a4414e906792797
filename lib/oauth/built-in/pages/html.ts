/**
 * Markup that `html` made, in which every value is already escaped.
 *
 * @example
 * const heading: Html = html`<h1>${view.clientName}</h1>`;
 */
export class Html {
  constructor(private readonly markup: string) {}

  toString(): string {
    return this.markup;
  }
}

type Part = Html | string | number | false | null | undefined | readonly Part[];

/**
 * A template tag that escapes its values, for text and for quoted attributes. Lists are joined, the result of another
 * `html` stays markup, and `false`, `null` and `undefined` leave nothing.
 *
 * @example
 * html`<ul>${view.scopes.map((scope) => html`<li>${scope.description}</li>`)}</ul>`;
 */
export function html(template: TemplateStringsArray, ...parts: Part[]): Html {
  return new Html(template.reduce((out, text, index) => out + render(parts[index - 1]) + text));
}

function render(part: Part): string {
  if (part instanceof Html) return part.toString();
  if (part === false || part === null || part === undefined) return '';
  if (Array.isArray(part)) return part.map(render).join('');
  return String(part).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
