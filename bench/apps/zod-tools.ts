import { z } from 'zod';
import { catalogTools, manyRows } from './catalog.js';
import { otherTools, placeOrder, ROWS, searchCars } from './work.js';

// The rules of dtos.ts, for the libraries that take Zod.
const search = () =>
  z.object({
    brand: z.string().min(1).max(40),
    limit: z.int().min(1).max(100),
    condition: z.enum(['new', 'used']).optional(),
  });
const found = z.object({ brand: z.string(), count: z.int(), inStock: z.boolean() });
const price = z.object({ cents: z.int().min(0), currency: z.enum(['EUR', 'USD']) });
const order = z.object({
  customer: z.object({ email: z.email() }),
  lines: z.array(z.object({ sku: z.string().min(1).max(40), quantity: z.int().min(1), price })),
});
const row = z.object({
  id: z.int(),
  model: z.string(),
  price: z.number(),
  sold: z.boolean(),
  tags: z.array(z.string()),
  dealer: z.object({ city: z.string(), apiUrl: z.string().optional(), apiKey: z.string().optional() }),
});

export interface ZodTool {
  name: string;
  description: string;
  permission?: string;
  input: z.ZodObject;
  output?: z.ZodObject;
  run(this: void, input: unknown): Record<string, unknown>;
}

export const zodTools = (total: number): ZodTool[] => [
  { name: 'search_cars', description: 'Find cars.', input: search(), output: found, run: searchCars },
  { name: 'place_order', description: 'Place an order.', input: order, run: placeOrder },
  {
    name: 'list_rows',
    description: 'List all cars.',
    input: z.object({}),
    output: z.object({ rows: z.array(row) }),
    run: () => ROWS,
  },
  ...otherTools(total).map((tool) => ({ ...tool, input: search(), output: found, run: searchCars })),
];

export const zodCatalog = (path: string, total: number): ZodTool[] => [
  { name: 'many_rows', description: 'List all cars.', input: z.object({}), run: manyRows },
  ...catalogTools(path, total).map(({ name, description, inputSchema }) => ({
    name,
    description,
    input: z.fromJSONSchema(inputSchema as never) as z.ZodObject,
    run: () => ({ done: true }),
  })),
];
