import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common';
import {
  ApiBody,
  ApiOkResponse,
  ApiOperation,
  ApiParam,
  ApiProperty,
  ApiQuery,
  DocumentBuilder,
  SwaggerModule,
} from '@nestjs/swagger';
import { IsString } from 'class-validator';
import { McpExclude, McpTools } from 'nestjs-mcp-tools';
import { closeApps, PLATFORMS, startApp, type TestApp } from '../../support/app.js';
import { toolNamed } from '../support.js';

afterAll(closeApps);

class CarDto {
  @ApiProperty() @IsString() brand!: string;
}

@McpTools({ prefix: 'cars_' })
@Controller('dealers/:dealerId/cars')
@ApiParam({ name: 'dealerId', type: 'integer', description: 'Whose cars.' })
class Cars {
  @Get()
  @ApiOperation({ summary: 'List cars.', description: 'Newest first.' })
  @ApiQuery({ name: 'state', enum: ['new', 'used'] })
  @ApiQuery({ name: 'fuels', enum: ['petrol', 'electric'], isArray: true, required: false })
  @ApiQuery({ name: 'ids', type: [Number], required: false })
  @ApiQuery({
    name: 'limit',
    required: false,
    description: 'Rows.',
    schema: { type: 'integer', maximum: 50 },
  })
  @ApiOkResponse({ type: [CarDto] })
  async list(
    @Query('state') state: string,
    @Query('fuels') fuels: any,
    @Query('ids') ids: any,
    @Query('limit') limit: any,
  ) {
    return [{ brand: JSON.stringify({ state, fuels, ids, limit }) }];
  }

  @Post()
  @ApiOperation({ summary: 'Add a car.' })
  @ApiBody({ type: CarDto })
  add(@Body() body: any) {
    return body;
  }

  @Post('many')
  @ApiOperation({ summary: 'Add cars.' })
  @ApiBody({ type: [CarDto] })
  addMany(@Body() cars: CarDto[]) {
    return cars;
  }

  @Get(':id')
  @McpExclude()
  find(@Param('id') id: string) {
    return id;
  }
}

describe.each(PLATFORMS)('Swagger on %s', (platform) => {
  let app: TestApp;
  const dealerId = 1;
  beforeAll(async () => void (app = await startApp({ platform, controllers: [Cars] })));

  test('describes the tools of @McpTools, their arguments and their output', async () => {
    expect(await app.toolNames()).toEqual(['cars_list', 'cars_add', 'cars_add_many']);
    const { description, inputSchema, outputSchema } = await toolNamed(app, 'cars_list');
    expect(description).toBe('List cars.\n\nNewest first.');
    expect(inputSchema.required.sort()).toEqual(['dealerId', 'state']);
    expect(inputSchema.properties).toMatchObject({
      dealerId: { type: 'integer', description: 'Whose cars.' },
      state: { enum: ['new', 'used'] },
      fuels: { type: 'array', items: { enum: ['petrol', 'electric'] } },
      ids: { type: 'array', items: { type: 'number' } },
      limit: { type: 'integer', maximum: 50, description: 'Rows.' },
    });
    expect(Object.keys(outputSchema.properties.items.items.properties)).toEqual(['brand']);
  });

  test("leaves the method the URL's text", async () => {
    const { data } = await app.call('cars_list', {
      dealerId,
      state: 'New',
      fuels: ['petrol'],
      ids: [1, 2],
      limit: 5,
    });
    expect(JSON.parse(data.items[0].brand)).toEqual({
      state: 'new',
      fuels: ['petrol'],
      ids: ['1', '2'],
      limit: '5',
    });
  });

  test.each([
    ['state', undefined],
    ['fuels', ['coal']],
    ['limit', 51],
    ['dealerId', 'north'],
  ])('refuses %s: %j, which it rules out', async (name, value) => {
    const { text } = await app.call('cars_list', { dealerId, state: 'new', [name]: value });
    expect(text).toMatch(new RegExp(`^INVALID_ARGUMENTS: ${name}`));
  });

  test('types a body that the compiler did not', async () => {
    expect((await app.call('cars_add', { dealerId, brand: 'Saab' })).data).toEqual({ brand: 'Saab' });
    expect((await app.call('cars_add', { dealerId })).text).toMatch(/^INVALID_ARGUMENTS: brand/);
    expect((await app.call('cars_add_many', { dealerId, items: [{}] })).text).toMatch(
      /^INVALID_ARGUMENTS: items\[0\]\.brand/,
    );
  });

  test("the app's document omits the endpoint", () => {
    const { paths } = SwaggerModule.createDocument(app.app, new DocumentBuilder().build());
    expect(Object.keys(paths)).toEqual(['', '/many', '/{id}'].map((end) => `/dealers/{dealerId}/cars${end}`));
  });
});
