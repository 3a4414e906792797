import { readFileSync } from 'node:fs';

export interface CatalogTool {
  name: string;
  description: string;
  inputSchema: { type: 'object'; properties: Record<string, object>; required?: string[] };
}

/** Tools, and requests that are each labelled with the tool that answers them. */
export interface Catalog {
  tools: CatalogTool[];
  queries: { query: string; tool: string }[];
}

export const readCatalog = (path: string) => JSON.parse(readFileSync(path, 'utf8')) as Catalog;

/** The catalog's tools, repeated under numbered names until there are `total`. */
export function catalogTools(path: string, total: number): CatalogTool[] {
  const { tools } = readCatalog(path);
  return Array.from({ length: total }, (_, at) => {
    const tool = tools[at % tools.length]!;
    return at < tools.length ? tool : { ...tool, name: `${tool.name}_${at}` };
  });
}

export const MANY_ROWS = 50_000;

export const manyRows = () => ({
  items: Array.from({ length: MANY_ROWS }, (_, id) => ({
    id,
    model: `Model ${id}`,
    price: 10_000 + id * 7.5,
    sold: id % 3 === 0,
    city: 'Lyon',
  })),
});

export const FIT_CONTEXT = { toolSearch: true, maxResultChars: 40_000 };
